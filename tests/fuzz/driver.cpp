// Gives a fuzz target its seeds.

#include <string>

#include <fcntl.h>

#include "fuzz.hpp"
#include "os/file/fd.hpp"

#ifdef REEL_LIBFUZZER

/// Puts the seeds in the folder $REEL_FUZZ_SEEDS, for libFuzzer to start from.
extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  const char* folder = std::getenv("REEL_FUZZ_SEEDS");
  if (folder == nullptr) return 0;
  int number = 0;
  for (const reel::Bytes& seed : reel::fuzz::seeds()) {
    const std::string path = std::string(folder) + "/seed-" + std::to_string(++number);
    reel::os::write_at(reel::os::Fd::open(path, O_WRONLY | O_CREAT | O_TRUNC, 0644).get(), seed, 0);
  }
  return 0;
}

#else

namespace {

/// Takes a copy of the exact size, so that a sanitizer sees any read past the end.
void run(reel::ByteView input) {
  const reel::Bytes copy(input.begin(), input.end());
  LLVMFuzzerTestOneInput(reinterpret_cast<const std::uint8_t*>(copy.data()), copy.size());
}

}  // namespace

/// Runs each seed whole, cut short at every byte, and with every byte inverted in turn.
int main() {
  const std::vector<reel::Bytes> seeds = reel::fuzz::seeds();
  reel::fuzz::require(!seeds.empty(), "the target has seeds");
  for (reel::Bytes seed : seeds) {
    for (std::size_t size = 0; size <= seed.size(); ++size) run(reel::ByteView(seed).first(size));
    for (std::byte& byte : seed) {
      byte = ~byte;
      run(seed);
      byte = ~byte;
    }
  }
}

#endif
