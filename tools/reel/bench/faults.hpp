#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <string_view>

#include "os/clock.hpp"
#include "reel/codec.hpp"

namespace reel::bench {

enum class Fault { none, encoder_stall, sqlite_lock };

/// As the command line spells it.
[[nodiscard]] std::string_view to_string(Fault fault);

/// Another codec, except that some calls of encode() first block.
class StallingCodec final : public Codec {
 public:
  /// How long a call blocks, by its number from 0. It is asked from any thread.
  using Plan = std::function<os::Duration(std::uint64_t call)>;
  StallingCodec(std::shared_ptr<const Codec> inner, Plan plan) : inner_(std::move(inner)), plan_(std::move(plan)) {}

  [[nodiscard]] std::string id() const override { return inner_->id(); }
  [[nodiscard]] Bytes encode(ByteView message, const std::stop_token& stop) const override;
  [[nodiscard]] Bytes decode(ByteView stored) const override { return inner_->decode(stored); }

  /// How long those calls were measured to block, so far.
  [[nodiscard]] os::Duration stalled() const { return os::Duration(stalled_); }

 private:
  std::shared_ptr<const Codec> inner_;
  Plan plan_;
  mutable std::atomic<std::uint64_t> calls_ = 0;
  mutable std::atomic<os::Duration::rep> stalled_ = 0;
};

/// Takes SQLite's write lock on `file`, calls `on_locked`, and lets go after `duration` or a stop signal, having
/// written nothing. Returns the time as measured. Throws Error. Call it from a process that has the file open in no
/// other way.
os::Duration hold_write_lock(const std::filesystem::path& file, os::Duration duration,
                             const std::function<void()>& on_locked = {});

}  // namespace reel::bench
