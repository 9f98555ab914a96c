#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <string>
#include <string_view>

#include <gmock/gmock.h>

#include "reel/bytes.hpp"
#include "reel/error.hpp"

namespace reel::test {

using namespace std::chrono_literals;

/// How long a test waits for something that must happen. Only a failing test ever spends it.
inline constexpr std::chrono::seconds patience{60};

/// Waits for `condition`. False if patience runs out.
[[nodiscard]] bool eventually(const std::function<bool()>& condition);

/// A sweep over every call or moment tries one in so many: REEL_SWEEP_STRIDE, or else 1.
[[nodiscard]] int sweep_stride();
/// How many of `rounds` that differ only by chance to run, by that stride.
[[nodiscard]] inline int sampled(int rounds) { return (rounds + sweep_stride() - 1) / sweep_stride(); }

/// An empty folder that belongs to the running test and is removed after it.
[[nodiscard]] const std::filesystem::path& scratch();
/// The shared-memory folder of the running test, which has a REEL_DOMAIN of its own.
[[nodiscard]] std::filesystem::path shm_directory();
/// `relative` among the files written by real dimos. See REEL_NEEDS_DIMOS_FILES.
[[nodiscard]] std::filesystem::path dimos_file(std::string_view relative);

[[nodiscard]] Bytes bytes(std::string_view text);
[[nodiscard]] std::string text(ByteView bytes);
[[nodiscard]] Bytes read_file(const std::filesystem::path& path);
void write_file(const std::filesystem::path& path, ByteView content);

/// `size` bytes, at least 8: `counter` in little-endian, then a pattern that depends on it.
[[nodiscard]] Bytes counted(std::uint64_t counter, std::size_t size = 8);
[[nodiscard]] std::uint64_t counter_of(ByteView payload);

/// Matches a callable that throws Error with `code` and a message that contains `part`.
[[nodiscard]] inline auto FailsWith(Errc code, const std::string& part = "") {
  return testing::Throws<Error>(
      testing::AllOf(testing::Property(&Error::code, code), testing::Property(&Error::what, testing::HasSubstr(part))));
}

}  // namespace reel::test

/// Skips the test, visibly, on a machine without the files written by real dimos.
#define REEL_NEEDS_DIMOS_FILES()                                      \
  if (!std::filesystem::exists(reel::test::dimos_file("FORMATS.md"))) \
  GTEST_SKIP() << "needs the files written by real dimos, in $REEL_SHARED_DIR/dimos"
