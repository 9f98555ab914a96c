// Takes the place of dds/ in a build without Cyclone DDS.

#include "reel/error.hpp"
#include "transport/ros2/entry.hpp"

namespace reel::transport {
namespace {

[[noreturn]] void refuse() { throw Error(Errc::not_found, std::string(dds_absence())); }

}  // namespace

std::string_view dds_absence() {
  return "this build of reel has no DDS; the static program reel-ARCH has it, as does all that tools/package makes. "
         "To build with it, run tools/setup, or install cyclonedds-dev 0.10";
}

std::unique_ptr<Source> make_dds_source(const RecorderOptions& /*options*/, const shm::Interest& /*wanted*/) {
  refuse();
}

std::unique_ptr<Sink> make_dds_sink(const SinkOptions& /*options*/) { refuse(); }

}  // namespace reel::transport
