// An MCAP file.

#include <string>
#include <utility>

#include <sys/mman.h>

#include "../formats/mcap_builder.hpp"
#include "formats/mcap/reader.hpp"
#include "fuzz.hpp"
#include "os/file/fd.hpp"
#include "os/hash.hpp"
#include "reel/error.hpp"

std::vector<reel::Bytes> reel::fuzz::seeds() {
  const std::vector<test::McapMessage> messages{{1, 3000, "one"}, {1, 5000, ""}, {2, 4000, "three"}};
  std::vector<Bytes> all;
  for (const test::McapLayout& layout : {test::McapLayout{.per_chunk = 2, .crcs = false},
                                         {.per_chunk = 0, .summary = false},
                                         {.compression = "zstd", .crcs = false, .indexes = false},
                                         {.compression = "lz4", .summary = false}}) {
    all.push_back(bytes(test::build_mcap(messages, layout).bytes));
  }
  return all;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace reel;
  const os::Fd file(::memfd_create("mcap", MFD_CLOEXEC));
  os::write_at(file.get(), fuzz::view(data, size), 0);
  try {
    const auto log = formats::open_mcap("/proc/self/fd/" + std::to_string(file.get()), {});
    const auto digest = [&] {
      std::uint64_t hash = 0;
      const auto walk = log->walk({});
      while (const formats::LogMessage* message = walk->next()) {
        fuzz::require(message->channel < log->contents().channels.size(), "a message has a channel");
        fuzz::require(walk->load().size() == message->size, "a payload has its size");
        hash = hash * 31 + os::name_hash(fuzz::text(walk->load())) + message->channel;
      }
      return std::pair(hash, log->contents().damage.size());
    };
    const auto first = digest();
    fuzz::require(digest() == first, "each pass gives the same messages, and no new damage");
    fuzz::require(fuzz::text(fuzz::view(data, size)).ends_with("\x89MCAP0\r\n") || first.second > 0,
                  "a file without its end is damaged");
  } catch (const Error& error) {
    fuzz::require(
        error.code() == Errc::damaged || error.code() == Errc::limit_exceeded || error.code() == Errc::version_mismatch,
        "a bad file is refused for what it is");
  }
  return 0;
}
