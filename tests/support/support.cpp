#include "support/support.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <thread>

#include <fcntl.h>

#include "os/file/fd.hpp"

namespace reel::test {

bool eventually(const std::function<bool()>& condition) {
  const auto deadline = std::chrono::steady_clock::now() + patience;
  while (!condition()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(1ms);
  }
  return true;
}

int sweep_stride() {
  const char* stride = std::getenv("REEL_SWEEP_STRIDE");
  return stride != nullptr ? std::max(std::stoi(stride), 1) : 1;
}

std::filesystem::path dimos_file(std::string_view relative) {
  const char* shared = std::getenv("REEL_SHARED_DIR");
  return std::filesystem::path(shared != nullptr ? shared : "../shared") / "dimos" / relative;
}

Bytes bytes(std::string_view text) {
  const auto view = std::as_bytes(std::span(text));
  return {view.begin(), view.end()};
}

std::string text(ByteView bytes) { return {reinterpret_cast<const char*>(bytes.data()), bytes.size()}; }

Bytes read_file(const std::filesystem::path& path) {
  const os::Fd fd = os::Fd::open(path, O_RDONLY);
  Bytes content(os::file_size(fd.get()));
  content.resize(os::read_at(fd.get(), content, 0));
  return content;
}

void write_file(const std::filesystem::path& path, ByteView content) {
  os::write_at(os::Fd::open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600).get(), content, 0);
}

Bytes counted(std::uint64_t counter, std::size_t size) {
  Bytes payload(size, static_cast<std::byte>(counter * 37 + 1));
  std::memcpy(payload.data(), &counter, sizeof counter);
  return payload;
}

std::uint64_t counter_of(ByteView payload) {
  std::uint64_t counter = 0;
  std::memcpy(&counter, payload.first(sizeof counter).data(), sizeof counter);
  return counter;
}

}  // namespace reel::test
