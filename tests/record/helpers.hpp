#pragma once

#include <atomic>
#include <functional>
#include <mutex>
#include <string>

#include <sqlite3.h>

#include "reel/codec.hpp"
#include "reel/recorder_options.hpp"
#include "reel/recording.hpp"
#include "shm/helpers.hpp"

namespace reel::test {

inline std::filesystem::path output() { return scratch() / "run.db"; }

/// Holds whoever passes, until it is opened.
class Barrier {
 public:
  /// Gives up in the end, so that a test that has failed does not also hang.
  void pass() {
    ++arrived;
    std::ignore = eventually([this] { return open_.load(); });
  }
  void open() { open_ = true; }

  std::atomic<int> arrived{0};

 private:
  std::atomic<bool> open_{false};
};

/// Stores messages as they are, after showing each to a function that may block or throw.
class HookCodec final : public Codec {
 public:
  using Hook = std::function<void(ByteView, const std::stop_token&)>;
  explicit HookCodec(Hook hook) : hook_(std::move(hook)) {}

  [[nodiscard]] std::string id() const override { return "hooked"; }
  [[nodiscard]] Bytes encode(ByteView message, const std::stop_token& stop) const override {
    hook_(message, stop);
    return decode(message);
  }
  [[nodiscard]] Bytes decode(ByteView stored) const override { return {stored.begin(), stored.end()}; }

 private:
  Hook hook_;
};

inline StreamOptions hooked(HookCodec::Hook hook) { return {.codec = std::make_shared<HookCodec>(std::move(hook))}; }

/// Gathers a recorder's log.
class LogBook {
 public:
  [[nodiscard]] auto sink() {
    return [this](LogLevel /*level*/, std::string_view line) {
      const std::lock_guard lock(mutex_);
      (text_ += line) += '\n';
    };
  }
  [[nodiscard]] std::string text() const {
    const std::lock_guard lock(mutex_);
    return text_;
  }
  [[nodiscard]] int count(std::string_view part) const {
    const std::string all = text();
    int count = 0;
    for (std::size_t at = 0; (at = all.find(part, at)) != std::string::npos; ++at) ++count;
    return count;
  }
  [[nodiscard]] bool has(std::string_view part) const { return count(part) > 0; }

 private:
  mutable std::mutex mutex_;
  std::string text_;
};

/// Another connection, which holds the write lock for as long as it lives.
class ForeignLock {
 public:
  explicit ForeignLock(const std::filesystem::path& file = output()) {
    sqlite3_open(file.c_str(), &database_);
    sqlite3_busy_timeout(database_, static_cast<int>(patience / 1ms));
    EXPECT_EQ(sqlite3_exec(database_, "BEGIN IMMEDIATE", nullptr, nullptr, nullptr), SQLITE_OK);
  }
  ForeignLock(const ForeignLock&) = delete;
  ForeignLock& operator=(const ForeignLock&) = delete;
  ~ForeignLock() { sqlite3_close(database_); }

 private:
  sqlite3* database_ = nullptr;
};

/// The counters of the stored rows, in arrival order.
inline Counters stored_counters() {
  Counters counters;
  Recording(output()).read([&](const Row& row) {
    counters.push_back(counter_of(row.payload));
    return true;
  });
  return counters;
}

/// The file's own report, after checking that the file is sound.
inline Report verified_report() {
  const Verification verification = Recording(output()).verify();
  EXPECT_THAT(verification.problems, testing::IsEmpty());
  return verification.report;
}

}  // namespace reel::test
