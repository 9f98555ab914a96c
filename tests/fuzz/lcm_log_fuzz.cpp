// A log as lcm-logger writes it.

#include <algorithm>

#include <sys/mman.h>

#include "formats/lcm_log/lcm_log.hpp"
#include "fuzz.hpp"
#include "msg/lcm/wire.hpp"
#include "reel/error.hpp"

std::vector<reel::Bytes> reel::fuzz::seeds() {
  msg::WireWriter out;
  out.u32(0xeda1da01).i64(0).i64(1000).i32(4).i32(5).raw(bytes("/imuhello"));
  out.u32(0xeda1da01).i64(1).i64(2000).i32(1).i32(0).raw(bytes("x"));
  return {out.take()};
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace reel;
  const ByteView input = fuzz::view(data, size);
  const os::Fd file(::memfd_create("log", MFD_CLOEXEC));
  os::write_at(file.get(), input, 0);
  const std::string path = "/proc/self/fd/" + std::to_string(file.get());
  try {
    formats::LcmLogReader reader(path);
    std::uint64_t end = 0;
    std::uint64_t events = 0;
    bool has_gaps = false;
    for (; const std::optional<formats::LcmEvent> event = reader.next(); ++events) {
      fuzz::require(event->start >= end && event->offset + event->size <= size, "events follow each other in the file");
      has_gaps = has_gaps || event->start > end;
      end = event->offset + event->size;
      fuzz::require(std::ranges::equal(reader.read(*event), input.subspan(event->offset, event->size)),
                    "a payload is read as it lies");
    }
    const auto log = formats::open_lcm_log(path, {});
    fuzz::require(log->contents().damage.empty() == (!has_gaps && end == size), "just what is left unread is damaged");
    for (const auto walk = log->walk({}); walk->next() != nullptr;) --events;
    fuzz::require(events == 0, "a walk gives every event");
  } catch (const Error& error) {
    fuzz::require(error.code() == Errc::damaged, "a file without an event is damaged");
  }
  return 0;
}
