// The only file that includes spdlog.

#include "cli/console.hpp"

#include <atomic>
#include <climits>
#include <future>
#include <mutex>
#include <thread>
#include <utility>

#include <poll.h>
#include <spdlog/async.h>
#include <spdlog/details/null_mutex.h>
#include <spdlog/sinks/base_sink.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "cli/json.hpp"
#include "os/error.hpp"

namespace reel::cli {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t queued_lines_max = 1024;
/// The status line shares the log's queue, which keeps the two from garbling each other. This level marks it.
constexpr auto status_level = spdlog::level::trace;

std::atomic<bool> as_json = false;

/// Whether a write to `fd` would return without waiting, be it with an error.
bool writable(int fd, os::Duration timeout) {
  const os::Time deadline = os::deadline_after(timeout);
  pollfd request{.fd = fd, .events = POLLOUT};
  for (;;) {
    const timespec left = os::to_timespec(std::max(deadline - os::Clock::now(), os::Duration(0)));
    const int events = ::ppoll(&request, 1, &left, nullptr);
    if (events >= 0 || errno != EINTR) return events != 0;
  }
}

/// Returns 0, or the error number. It waits for the reader, and counts each step in `progress` if that is given.
int write_all(int fd, std::string_view text, std::atomic<std::size_t>* progress = nullptr) {
  while (!text.empty()) {
    writable(fd, os::Duration::max());  // Whoever shares the descriptor may have made it non-blocking.
    const ssize_t written = ::write(fd, text.data(), std::min<std::size_t>(text.size(), PIPE_BUF));
    if (written < 0 && errno != EINTR && errno != EAGAIN) return errno;
    text.remove_prefix(static_cast<std::size_t>(std::max<ssize_t>(written, 0)));
    if (progress != nullptr) ++*progress;
  }
  return 0;
}

/// Like write_all(), but gives ETIMEDOUT once the reader has taken nothing for `patience`. That needs a thread to leave
/// behind: a write can block although poll() found room, on a terminal or on a pipe that has another writer.
int write_patiently(int fd, std::string_view text, os::Duration patience) {
  const auto progress = std::make_shared<std::atomic<std::size_t>>(0);
  std::packaged_task<int()> task(
      [fd, progress, copy = std::string(text)] { return write_all(fd, copy, progress.get()); });
  std::future<int> result = task.get_future();
  std::thread writer(std::move(task));
  for (std::size_t seen = 0; result.wait_for(patience) != std::future_status::ready;) {
    // With room to write, it is the machine that is slow and not the reader.
    if (const std::size_t now = *progress; std::exchange(seen, now) != now || writable(fd, 0s)) continue;
    writer.detach();
    return ETIMEDOUT;
  }
  writer.join();
  return result.get();
}

/// False for a pipe or a file, and for a background job, which would draw over the shell's prompt.
bool owns_terminal() {
  const char* kind = std::getenv("TERM");
  if (::isatty(STDERR_FILENO) == 0 || (kind != nullptr && std::string_view(kind) == "dumb")) return false;
  const pid_t foreground = ::tcgetpgrp(STDERR_FILENO);
  return foreground < 0 || foreground == ::getpgrp();
}

/// The longest text that does not wrap.
std::size_t status_width() {
  winsize size{};
  return ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col - 1U : 79;
}

/// Writes log lines above a status line. Only the queue's one thread calls it.
class StderrSink final : public spdlog::sinks::base_sink<spdlog::details::null_mutex> {
 public:
  [[nodiscard]] std::size_t handled() const { return handled_; }

 private:
  void sink_it_(const spdlog::details::log_msg& message) override {
    std::string text = status_.empty() ? "" : "\r\x1b[K";
    const auto number = static_cast<unsigned>(message.source.line);
    const bool is_line = message.level != status_level;
    if (is_line) {
      if (const unsigned dropped = number - written_ - 1; dropped > 0) {
        const std::string notice = fmt::format("stderr was not being read, so {} dropped here",
                                               dropped == 1 ? "1 line was" : fmt::format("{} lines were", dropped));
        text += format({message.time, {}, message.logger_name, spdlog::level::warn, notice});
      }
      text += format(message);
    } else {
      status_.assign(message.payload.data(), std::min(message.payload.size(), status_width()));
    }
    // A failure can be told only with a later line: a named pipe may get a new reader, and a full disk room.
    if (write_all(STDERR_FILENO, text + status_) == 0 && is_line) written_ = number;
    ++handled_;
  }
  void flush_() override {}

  std::string format(const spdlog::details::log_msg& message) {
    if (as_json) {
      const auto view = [](spdlog::string_view_t text) { return std::string_view(text.data(), text.size()); };
      return Json::object(
                 {{"level", view(spdlog::level::to_string_view(message.level))}, {"message", view(message.payload)}})
          .line();
    }
    spdlog::memory_buf_t line;
    formatter_->format(message, line);
    return {line.data(), line.size()};
  }

  std::string status_;
  unsigned written_ = 0;  ///< The number of the last line that stderr took.
  std::atomic<std::size_t> handled_ = 0;
};

/// The queue to stderr, and its thread.
class LogQueue {
 public:
  LogQueue() {
    logger_->set_level(status_level);
    logger_->set_pattern("%H:%M:%S.%e %l: %v");
  }

  void push(spdlog::level::level_enum level, std::string_view text) {
    if (level == status_level) {
      // Another comes soon, and on a stalled terminal they would crowd the log out of the queue.
      if (!text.empty() && pool_->queue_size() > 0) return;
      has_status_ = !text.empty();
    } else {
      ++lines_;
    }
    // Each line carries its number, from which the sink learns how many it has missed.
    logger_->log(spdlog::source_loc("", static_cast<int>(lines_), ""), level,
                 spdlog::string_view_t(text.data(), text.size()));
    ++pushed_;
  }

  bool drain() {
    if (has_status_) push(status_level, "");
    // A supervisor may allow only 2 s for the whole exit. The longer wait is for a machine that is merely busy.
    const os::Time start = os::Clock::now();
    while (sink_->handled() + pool_->overrun_counter() < pushed_) {
      if (os::Clock::now() - start > (writable(STDERR_FILENO, 0s) ? 5000ms : 200ms)) return false;
      std::this_thread::sleep_for(200us);
    }
    return true;
  }

 private:
  std::shared_ptr<StderrSink> sink_ = std::make_shared<StderrSink>();
  std::shared_ptr<spdlog::details::thread_pool> pool_ =
      std::make_shared<spdlog::details::thread_pool>(queued_lines_max, 1);
  std::shared_ptr<spdlog::async_logger> logger_ =
      std::make_shared<spdlog::async_logger>("reel", sink_, pool_, spdlog::async_overflow_policy::overrun_oldest);
  std::size_t pushed_ = 0;
  unsigned lines_ = 0;
  bool has_status_ = false;
};

std::mutex queue_mutex;
std::unique_ptr<LogQueue> queue;  // Guarded by queue_mutex.

void push(spdlog::level::level_enum level, std::string_view text) {
  const std::string safe = os::printable(text);
  const std::lock_guard lock(queue_mutex);
  if (!queue) queue = std::make_unique<LogQueue>();
  queue->push(level, safe);
}

}  // namespace

void log(LogLevel level, std::string_view message) {
  push(level == LogLevel::info      ? spdlog::level::info
       : level == LogLevel::warning ? spdlog::level::warn
                                    : spdlog::level::err,
       message);
}

void log_as_json() { as_json = true; }

void show_status(std::string_view text) {
  if (!as_json && owns_terminal()) push(status_level, text);
}

bool flush_log() {
  const std::lock_guard lock(queue_mutex);
  if (queue && !queue->drain()) return false;
  queue.reset();
  return true;
}

bool print_result(std::string_view text, os::Duration patience) {
  flush_log();
  const int error =
      patience == os::Duration::max() ? write_all(STDOUT_FILENO, text) : write_patiently(STDOUT_FILENO, text, patience);
  if (error != 0 && error != EPIPE) throw os::system_error("cannot write the result to stdout", error);
  return error == 0;
}

}  // namespace reel::cli
