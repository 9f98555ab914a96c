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
  formats::LcmLogReader reader("/proc/self/fd/" + std::to_string(file.get()));
  std::uint64_t end = 0;
  try {
    while (const std::optional<formats::LcmEvent> event = reader.next()) {
      fuzz::require(event->offset > end && event->offset + event->size <= size, "events follow each other in the file");
      end = event->offset + event->size;
      fuzz::require(std::ranges::equal(reader.read(*event), input.subspan(event->offset, event->size)),
                    "a payload is read as it lies");
    }
    fuzz::require(end == size, "a sound log is read to its end");
  } catch (const Error& error) {
    fuzz::require(error.code() == Errc::damaged && end < size, "only what is left unread is damaged");
  }
  return 0;
}
