#pragma once

#include <filesystem>
#include <memory>
#include <string_view>
#include <utility>

#include <boost/asio/awaitable.hpp>

#include "reel/bytes.hpp"
#include "reel/error.hpp"
#include "reel/recorder_options.hpp"
#include "reel/recorder_status.hpp"
#include "reel/report.hpp"

namespace reel {

/// What Recorder::run() throws when the recording is not complete. Its code is `messages_lost` for a closed file that
/// lacks messages, and otherwise the cause that ended the run.
class RecorderError : public Error {
 public:
  RecorderError(const Error& cause, Report report);

  [[nodiscard]] const Report& report() const noexcept;

 private:
  std::shared_ptr<const Report> report_;
};

/// Records topics and appended messages into one file or its parts, in the order they arrive.
///
/// Threading: every member may be called from any thread, also concurrently. Coroutines resume on their caller's
/// executor, which never does the recorder's work: that runs on threads the recorder owns.
/// Lifetime: the recorder must outlive the calls made on it.
class Recorder {
 public:
  /// Subscribes and creates the file, briefly blocking on the disk. Recording has begun when it returns. Throws Error.
  explicit Recorder(RecorderOptions options);
  Recorder(const Recorder&) = delete;
  Recorder& operator=(const Recorder&) = delete;
  /// Stops, drains and joins every thread. After a drain timeout, that includes waiting for whatever was stuck.
  ~Recorder();

  /// Completes when the recording has ended, by stop(), by its duration or by a failure.
  /// Returns the report if nothing is missing; throws RecorderError, which carries the report, otherwise.
  /// Both the report and the outcome cover this run alone, whatever earlier runs left in the file.
  /// Cancelling it is the same as stop(): it still completes only after the drain, and in the same way.
  /// (In a coroutine that was cancelled earlier, Asio throws before it begins, and the destructor drains.)
  [[nodiscard]] boost::asio::awaitable<Report> run();
  /// Begins shutdown and returns at once. Messages already queued are still stored. Idempotent.
  void stop() noexcept;

  /// Copies `payload` into the recording, waiting for room in the memory budget. `topic` is `/name` or `/name#type`.
  /// Both views must stay valid until it completes. Throws Error(too_large) or Error(stopped).
  /// Cancelling throws Asio's `operation_aborted` and appends nothing.
  [[nodiscard]] boost::asio::awaitable<void> append(std::string_view topic, ByteView payload);
  /// The same without waiting. A refused message stays the caller's, and is not a loss of the recording.
  [[nodiscard]] Admission try_append(std::string_view topic, ByteView payload);
  /// Completes once all that was accepted before it began is on the device. Throws Error if the run fails first,
  /// or is a black box. Cancelling throws Asio's `operation_aborted` and abandons only the wait.
  [[nodiscard]] boost::asio::awaitable<void> sync();

  // These five throw Error(stopped) once shutdown has begun. The first three never wait for the disk.
  // Each falls among the messages by when those were published or appended, however far behind the recorder is.

  /// Leaves out what is published or appended from now until resume(), except on latched topics. That is an event in
  /// the file, and no loss. Both are idempotent.
  void pause();
  void resume();
  /// Stores `text`, of up to 4 KiB, as an event after the messages published so far.
  void mark(std::string_view text);
  /// Goes on in a new part. Completes with the file that holds what was published before, once that is closed.
  /// Throws Error(invalid_argument) for a black box, and Error if the run fails first.
  /// Cancelling throws Asio's `operation_aborted` and abandons only the wait.
  [[nodiscard]] boost::asio::awaitable<std::filesystem::path> split();
  /// The same for a black box, and only for one: it writes what it holds as a part, and goes on listening.
  [[nodiscard]] boost::asio::awaitable<std::filesystem::path> snapshot();

  /// This run as it stands. It never waits for the disk.
  [[nodiscard]] RecorderStatus status() const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace reel
