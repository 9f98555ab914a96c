// Takes the place of session.cpp, source.cpp and sink.cpp in a build without zenoh-c.

#include "reel/error.hpp"
#include "transport/ros2/entry.hpp"
#include "transport/zenoh/entry.hpp"

namespace reel::transport {
namespace {

[[noreturn]] void refuse() { throw Error(Errc::not_found, std::string(zenoh_absence())); }

}  // namespace

std::string_view zenoh_absence() {
  return "this build of reel has no Zenoh; the Docker image and reel-VERSION-linux-ARCH-full.tar.gz, which "
         "tools/package makes, have it. To build with it, put micromamba, mamba or conda on the PATH and run "
         "tools/setup";
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): the real one keeps it.
std::unique_ptr<Source> make_zenoh_source(const ZenohOptions& /*options*/, shm::Interest /*wanted*/,
                                          std::size_t /*queue_bytes*/, const std::function<void()>& /*pause*/) {
  refuse();
}

std::unique_ptr<Sink> make_zenoh_sink(const ZenohOptions& /*options*/) { refuse(); }

std::unique_ptr<Source> make_rmw_zenoh_source(const RecorderOptions& /*options*/, const shm::Interest& /*wanted*/) {
  refuse();
}

std::unique_ptr<Sink> make_rmw_zenoh_sink(const SinkOptions& /*options*/) { refuse(); }

}  // namespace reel::transport
