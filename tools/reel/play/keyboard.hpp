#pragma once

#include <optional>

#include <termios.h>

#include "os/clock.hpp"

namespace reel::cli {

/// Single keys from stdin. While it lives, a terminal there gives them at once and without echo, whenever this process
/// is its foreground job. Use from one thread.
class Keyboard {
 public:
  /// The arrows have codes that UTF-8 does not use.
  static constexpr char up = '\xf8';
  static constexpr char down = '\xf9';
  static constexpr char right = '\xfa';
  static constexpr char left = '\xfb';
  static constexpr char escape = '\x1b';

  /// Input that is no terminal is left alone, for a script's next command, unless `from_any_input`.
  explicit Keyboard(bool from_any_input);
  Keyboard(const Keyboard&) = delete;
  Keyboard& operator=(const Keyboard&) = delete;
  ~Keyboard();

  /// Whether a key can still come.
  [[nodiscard]] bool is_open() const { return is_open_; }
  /// The next key, or nothing after `timeout`.
  [[nodiscard]] std::optional<char> read(os::Duration timeout);

 private:
  [[nodiscard]] std::optional<char> read_byte(os::Duration timeout);
  bool take_terminal();

  bool is_terminal_;
  bool is_open_;
  std::optional<termios> saved_;
};

}  // namespace reel::cli
