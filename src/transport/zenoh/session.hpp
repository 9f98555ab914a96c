#pragma once

#include <chrono>
#include <set>
#include <string>
#include <string_view>

#include <zenoh.h>

#include "reel/recorder_options.hpp"

namespace reel::transport {

/// True in a child that was forked after this was first called, which every use of Zenoh does. Zenoh's runtime is one
/// for the whole process, and such a child shares its descriptors without its threads: a call could crash the parent.
[[nodiscard]] bool zenoh_inherited() noexcept;
/// Throws Error if so.
void refuse_inherited_zenoh();

/// Owns one of zenoh-c's `z_owned_*` values, which a call then fills in.
template <typename Value>
struct ZenohOwned {
  ZenohOwned() { z_internal_null(&value); }
  ZenohOwned(const ZenohOwned&) = delete;
  ZenohOwned& operator=(const ZenohOwned&) = delete;
  ~ZenohOwned() {
    if (!zenoh_inherited()) z_drop(z_move(value));
  }

  Value value;
};

[[nodiscard]] inline std::string_view view_of(const z_loaned_string_t* text) {
  return {z_string_data(text), z_string_len(text)};
}

[[nodiscard]] inline std::string_view key_of_sample(const z_loaned_sample_t* sample) {
  z_view_string_t view;
  z_keyexpr_as_view_string(z_sample_keyexpr(sample), &view);
  return view_of(z_loan(view));
}

/// Why this thread's last call to Zenoh failed, for a message.
[[nodiscard]] std::string zenoh_reason();

/// The settings that ZenohOptions override. ZenohOptions::config replaces the defaults and both variables.
struct ZenohBase {
  const char* defaults = "{}";              ///< In JSON5, where they are not Zenoh's own.
  const char* file_variable = nullptr;      ///< It may name a config file, which replaces the defaults.
  const char* override_variable = nullptr;  ///< It may hold `key=JSON5;key=JSON5`, which is set over either.
  bool scouts_on_loopback = true;           ///< Unless a setting names an interface.
};

/// An open session. Zenoh runs it on threads of its own, which do not survive a fork.
class ZenohSession {
 public:
  /// Throws Error.
  explicit ZenohSession(const ZenohOptions& options, const ZenohBase& base = {});
  /// Gives peers that do not answer little time, because a supervisor may allow 2 s for the whole exit.
  ~ZenohSession();

  [[nodiscard]] const z_loaned_session_t* get() const { return z_loan(session_.value); }
  /// The ids of the peers and routers that it is linked to now.
  [[nodiscard]] std::set<std::string> peers() const;
  /// How long a blocking put waits for a peer, before Zenoh drops the message and the link.
  [[nodiscard]] std::chrono::microseconds block_patience() const noexcept { return block_patience_; }
  /// Sends what is queued. False if a peer has not taken that within `patience`. Only the first call does anything.
  bool close(std::chrono::milliseconds patience) noexcept;

 private:
  ZenohOwned<z_owned_session_t> session_;
  std::chrono::microseconds block_patience_ = std::chrono::seconds(5);
  bool closed_ = false;
};

}  // namespace reel::transport
