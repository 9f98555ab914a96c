#include "bench/faults.hpp"

#include <fmt/format.h>
#include <sqlite3.h>

#include "cli/stop_signal.hpp"
#include "os/wait/sleep.hpp"
#include "reel/error.hpp"

namespace reel::bench {

std::string_view to_string(Fault fault) {
  return fault == Fault::encoder_stall ? "encoder-stall" : fault == Fault::sqlite_lock ? "sqlite-lock" : "none";
}

Bytes StallingCodec::encode(ByteView message, const std::stop_token& stop) const {
  if (const os::Duration stall = plan_(calls_++); stall > os::Duration::zero()) {
    const os::Time start = os::Clock::now();
    os::sleep_until(start + stall, stop);
    stalled_ += (os::Clock::now() - start).count();
  }
  return inner_->encode(message, stop);
}

os::Duration hold_write_lock(const std::filesystem::path& file, os::Duration duration,
                             const std::function<void()>& on_locked) {
  sqlite3* handle = nullptr;
  const int opened = sqlite3_open_v2(std::filesystem::absolute(file).c_str(), &handle, SQLITE_OPEN_READWRITE, nullptr);
  const std::unique_ptr<sqlite3, int (*)(sqlite3*)> db(handle, sqlite3_close);
  // SQLite's own handler backs off to 100 ms, and could miss every gap between a busy recorder's transactions.
  const auto retry = [](void* /*context*/, int attempts) {
    sqlite3_sleep(1);
    return attempts < 60'000 ? 1 : 0;
  };
  if (opened != SQLITE_OK || sqlite3_busy_handler(handle, retry, nullptr) != SQLITE_OK ||
      sqlite3_exec(handle, "BEGIN IMMEDIATE", nullptr, nullptr, nullptr) != SQLITE_OK) {
    throw Error(Errc::in_use, fmt::format("cannot lock {}: {}", file.string(), sqlite3_errmsg(handle)));
  }
  if (on_locked) on_locked();
  const os::Time start = os::Clock::now();
  std::ignore = cli::sleep_until(start + duration);
  return os::Clock::now() - start;
}

}  // namespace reel::bench
