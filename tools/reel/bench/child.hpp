#pragma once

#include <cstdint>
#include <cstring>
#include <filesystem>
#include <functional>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include <sys/types.h>

#include "os/file/fd.hpp"
#include "reel/bytes.hpp"

namespace reel::bench {

/// A child's end of the connection to its parent.
class Parent {
 public:
  explicit Parent(int socket) : socket_(socket) {}

  template <typename Value>
  void send(const Value& value) const {
    send_all(std::span(&value, 1));
  }
  template <typename Value>
  void send_all(std::span<const Value> values) const {
    static_assert(std::is_trivially_copyable_v<Value>);
    send_bytes(std::as_bytes(values));
  }
  /// Readable once the parent has called Child::ask_to_stop().
  [[nodiscard]] int stop_descriptor() const { return socket_; }

 private:
  void send_bytes(ByteView bytes) const;

  int socket_;
};

/// What a process used in its life, all threads together.
struct Usage {
  double cpu_s = 0;
  std::uint64_t peak_rss_bytes = 0;
};

/// A forked process that reports to this one, and is killed with this object or this process.
/// Make it while this process has no other thread.
class Child {
 public:
  /// `name` is for errors. What `body` throws, the next receive() throws here.
  Child(std::string name, const std::function<void(const Parent&)>& body);
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  /// Waits for what the child sends next. Throws Error if it ends first, and Error(stopped) on a stop signal.
  template <typename Value>
  [[nodiscard]] std::vector<Value> receive_all() {
    const Bytes bytes = receive_bytes();
    std::vector<Value> values(bytes.size() / sizeof(Value));
    if (!values.empty()) std::memcpy(values.data(), bytes.data(), values.size() * sizeof(Value));
    return values;
  }
  template <typename Value>
  Value receive() {
    return receive_all<Value>().at(0);
  }

  /// Until join().
  [[nodiscard]] pid_t pid() const { return pid_; }
  void ask_to_stop() const;
  /// Waits for the child to exit. Call it once, after the last receive().
  Usage join();
  /// After join(): whether it exited with 0.
  [[nodiscard]] bool succeeded() const { return wait_status_ == 0; }

 private:
  [[nodiscard]] Bytes receive_bytes();
  void read_exactly(std::span<std::byte> buffer);

  std::string name_;
  os::Fd socket_;
  pid_t pid_ = -1;
  int wait_status_ = 0;
};

/// What a file holds up to its first NUL; empty if it cannot be read.
[[nodiscard]] std::string text_of(const std::filesystem::path& file);

/// Throws Error(stopped) if a stop signal has arrived.
void throw_if_stopped();

}  // namespace reel::bench
