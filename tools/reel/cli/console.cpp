#include "cli/console.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <climits>
#include <cmath>
#include <deque>
#include <future>
#include <optional>
#include <thread>
#include <utility>

#include <fmt/format.h>
#include <poll.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "cli/json.hpp"
#include "cli/stop_signal.hpp"
#include "os/error.hpp"
#include "os/text.hpp"
#include "os/wait/mutex.hpp"

namespace reel::cli {
namespace {

using namespace std::chrono_literals;

constexpr std::size_t queued_lines_max = 1024;

std::atomic<bool> as_json = false;

/// Whether a write to `fd` would return without waiting, be it with an error.
bool writable(int fd, os::Duration timeout) {
  pollfd request{.fd = fd, .events = POLLOUT};
  return poll_until({&request, 1}, os::deadline_after(timeout)) != 0;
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
  if (::isatty(STDERR_FILENO) == 0 || os::environment("TERM") == "dumb") return false;
  const pid_t foreground = ::tcgetpgrp(STDERR_FILENO);
  return foreground < 0 || foreground == ::getpgrp();
}

/// The longest text that does not wrap.
std::size_t status_width() {
  winsize size{};
  return ::ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 0 ? size.ws_col - 1U : 79;
}

std::string format_line(LogLevel level, double ts, std::string_view text) {
  constexpr std::array names{"info", "warning", "error"};
  const char* name = names.at(static_cast<std::size_t>(level));
  if (as_json) return Json::line_of({{"level", name}, {"message", text}});
  return fmt::format("{:.12} {}: {}\n", time_of_day(ts), name, text);  // To the millisecond.
}

/// The queue to stderr, and the thread that writes its lines above a status line. The status line shares the queue,
/// which keeps the two from garbling each other.
class LogQueue {
 public:
  ~LogQueue() {
    const os::Lock lock(mutex_);
    closing_ = true;
    changed_.notify_all();
  }

  /// Without a level, `text` is the new status line.
  void push(std::optional<LogLevel> level, std::string text) {
    const os::Lock lock(mutex_);
    // Another status comes soon, and on a stalled terminal they would crowd the log out of the queue.
    if (level || text.empty() || entries_.empty()) add(level, std::move(text));
  }

  bool drain() {
    os::Lock lock(mutex_);
    if (has_status_) add(std::nullopt, "");
    // A supervisor may allow only 2 s for the whole exit. The longer wait is for a machine that is merely busy.
    for (const os::Time start = os::Clock::now(); writing_ || !entries_.empty();) {
      if (os::Clock::now() - start > (writable(STDERR_FILENO, 0s) ? 5000ms : 200ms)) return false;
      lock.wait(changed_, os::Clock::now() + 10ms);
    }
    return true;
  }

 private:
  struct Entry {
    std::optional<LogLevel> level;
    std::string text;
    double ts = 0;
    std::uint64_t number = 0;  ///< Tells the thread how many lines it has missed.
  };

  void add(std::optional<LogLevel> level, std::string text) REEL_REQUIRES(mutex_) {
    if (!level) has_status_ = !text.empty();
    if (entries_.size() == queued_lines_max) entries_.pop_front();
    entries_.push_back({level, std::move(text), os::wall_now(), level ? ++lines_ : 0});
    changed_.notify_all();
  }

  /// Marks the last entry as written, and waits for the next. Nothing once the queue is closing and empty.
  std::optional<Entry> next() {
    os::Lock lock(mutex_);
    writing_ = false;
    changed_.notify_all();
    while (entries_.empty() && !closing_) lock.wait(changed_);
    if (entries_.empty()) return std::nullopt;
    writing_ = true;
    Entry entry = std::move(entries_.front());
    entries_.pop_front();
    return entry;
  }

  void write_entries() {
    std::string status;
    std::uint64_t written = 0;  // The number of the last line that stderr took.
    while (const std::optional<Entry> entry = next()) {
      std::string text = status.empty() ? "" : "\r\x1b[K";
      if (entry->level) {
        if (const std::uint64_t dropped = entry->number - written - 1; dropped > 0) {
          text += format_line(LogLevel::warning, entry->ts,
                              fmt::format("stderr was not being read, so {} {} dropped here", dropped,
                                          dropped == 1 ? "line was" : "lines were"));
        }
        text += format_line(*entry->level, entry->ts, entry->text);
      } else {
        status = entry->text.substr(0, status_width());
      }
      // A failure can be told only with a later line: a named pipe may get a new reader, and a full disk room.
      if (write_all(STDERR_FILENO, text + status) == 0 && entry->level) written = entry->number;
    }
  }

  os::Mutex mutex_;
  std::condition_variable changed_;
  std::deque<Entry> entries_ REEL_GUARDED_BY(mutex_);
  std::uint64_t lines_ REEL_GUARDED_BY(mutex_) = 0;
  bool has_status_ REEL_GUARDED_BY(mutex_) = false;
  bool writing_ REEL_GUARDED_BY(mutex_) = false;
  bool closing_ REEL_GUARDED_BY(mutex_) = false;
  std::jthread thread_{[this] { write_entries(); }};
};

os::Mutex queue_mutex;
std::unique_ptr<LogQueue> queue REEL_GUARDED_BY(queue_mutex);

void push(std::optional<LogLevel> level, std::string_view text) {
  const os::Lock lock(queue_mutex);
  if (!queue) queue = std::make_unique<LogQueue>();
  queue->push(level, os::printable(text));
}

}  // namespace

std::string time_of_day(double unix_seconds) {
  const auto whole = static_cast<std::time_t>(unix_seconds);
  std::tm local{};
  ::localtime_r(&whole, &local);
  return fmt::format("{:02}:{:02}:{:02}.{:06}", local.tm_hour, local.tm_min, local.tm_sec,
                     static_cast<int>((unix_seconds - std::floor(unix_seconds)) * 1e6));
}

void log(LogLevel level, std::string_view message) { push(level, message); }

void log_as_json() { as_json = true; }

void show_status(std::string_view text) {
  if (!as_json && owns_terminal()) push(std::nullopt, text);
}

bool flush_log() {
  const os::Lock lock(queue_mutex);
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
