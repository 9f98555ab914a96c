#include "store/files/start_gate.hpp"

#include <chrono>
#include <thread>
#include <tuple>

#include <fcntl.h>

#include "os/clock.hpp"
#include "store/files/durable_files.hpp"

namespace reel::store {
namespace {

using namespace std::chrono_literals;

// Above the bytes of all claims.
constexpr std::uint64_t recorder_byte = std::uint64_t{1} << 62U;
constexpr std::uint64_t offload_byte = recorder_byte + 1;

os::LockFile lock(const std::filesystem::path& folder, std::uint64_t byte) {
  os::LockFile file = os::LockFile::try_open(folder, O_RDONLY | O_DIRECTORY);
  if (!file) fail_to("open the folder", folder);
  std::ignore = file.try_lock(byte, os::LockKind::shared);  // Nobody can lock a folder exclusively.
  return file;
}

}  // namespace

os::LockFile enter_gate_as_recorder(const std::filesystem::path& folder) {
  os::LockFile gate = lock(folder, recorder_byte);
  const os::Time deadline = os::Clock::now() + 30s;
  while (os::is_locked(gate.get(), offload_byte) && os::Clock::now() < deadline) std::this_thread::sleep_for(1ms);
  return gate;
}

os::LockFile try_gate_as_offload(const std::filesystem::path& folder) {
  os::LockFile gate = lock(folder, offload_byte);
  if (os::is_locked(gate.get(), recorder_byte)) return {};
  return gate;
}

}  // namespace reel::store
