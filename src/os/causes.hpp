#pragma once

/// Why a message is lost or set aside, as the ledger spells it. docs/format.md explains each. They are in the lowest
/// folder because publishers' queues give causes too.
namespace reel::cause {

inline constexpr const char* queue_overflow = "queue_overflow";
inline constexpr const char* no_memory = "no_memory";
inline constexpr const char* publisher_died = "publisher_died";
inline constexpr const char* damaged = "damaged";
inline constexpr const char* files_deleted = "files_deleted";
inline constexpr const char* socket_overflow = "socket_overflow";
inline constexpr const char* incomplete = "incomplete";
inline constexpr const char* sequence_gap = "sequence_gap";
inline constexpr const char* too_large = "too_large";
inline constexpr const char* stream_limit = "stream_limit";
inline constexpr const char* write_failed = "write_failed";
inline constexpr const char* source_failed = "source_failed";
inline constexpr const char* recorder_died = "recorder_died";
inline constexpr const char* run_failed = "run_failed";
inline constexpr const char* run_unfinished = "run_unfinished";
inline constexpr const char* parts_missing = "parts_missing";
inline constexpr const char* input_damaged = "input_damaged";
inline constexpr const char* recorder_down = "recorder_down";
inline constexpr const char* no_space = "no_space";
inline constexpr const char* drain_timeout = "drain_timeout";
inline constexpr const char* codec_failed = "codec_failed";

}  // namespace reel::cause
