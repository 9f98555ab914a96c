#pragma once

#include <string>
#include <string_view>

#include "os/clock.hpp"
#include "reel/recorder_options.hpp"

// The program's two outputs: results on stdout, logs and progress on stderr. Every function is thread-safe.

namespace reel::cli {

/// In the local time zone: "13:04:59.123456".
[[nodiscard]] std::string time_of_day(double unix_seconds);

/// Queues one line for stderr. It never waits for the reader: a full queue drops its oldest line, and the
/// next line that gets through is preceded by their number.
void log(LogLevel level, std::string_view message);

/// From now on each line is a JSON object with `level` and `message`, for a supervisor, and there is no status line.
void log_as_json();

/// Shows `text` below the log in place of the last such text, if stderr is a terminal. Never waits.
void show_status(std::string_view text);

/// Removes the status line, waits for the queued lines and ends the thread that writes them, until the next is logged.
/// Gives up soon on a stderr that takes nothing, and returns false: that thread is then stuck, so leave with _exit().
bool flush_log();

/// Writes `text` to stdout, after what has been logged. A reader that has gone is no error, and gives false. Throws
/// Error if the write fails otherwise, or if the reader takes nothing for `patience`.
bool print_result(std::string_view text, os::Duration patience = os::Duration::max());

}  // namespace reel::cli
