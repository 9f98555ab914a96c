#include "play/keys.hpp"

#include <algorithm>
#include <deque>
#include <future>
#include <optional>
#include <utility>

#include <fmt/format.h>

#include "cat/json_writer.hpp"
#include "cli/console.hpp"
#include "input/times/window_finder.hpp"
#include "msg/schema/type_book.hpp"
#include "os/error.hpp"
#include "os/units.hpp"
#include "play/keyboard.hpp"

namespace reel::cli {
namespace {

constexpr std::chrono::seconds seek_stride{5};
constexpr double speed_factor_max = 1024;

class Steering {
 public:
  Steering(PlayControl& control, const KeyOptions& options, const std::stop_token& done)
      : control_(control), options_(options), done_(done), keyboard_(options.paused), finder_(options.file) {
    finder_.stop = done;
  }

  Keys run() {
    while (!done_.stop_requested()) {
      // Keys that come from a script wait for the step before them, as a person would. Only for a while, since it may
      // be they that end it.
      if (!steps_.empty()) steps_.front().sent.wait_for(os::tick);
      show_steps();
      const std::optional<char> key = keyboard_.read(steps_.empty() ? os::tick / 2 : os::Duration(0));
      if (key == 'q' && !typed_) return Keys::quit;
      try {
        if (key) typed_ ? type(*key) : obey(*key);
      } catch (const Error& error) {
        log(LogLevel::warning, error.what());
      }
      if (!keyboard_.is_open() && control_.paused() && steps_.empty()) return Keys::ended_while_paused;
      show_status(typed_ ? "go to a mark or a time, then Enter: " + os::printable(*typed_) : status());
    }
    show_steps();
    return Keys::unused;
  }

 private:
  struct Step {
    std::future<std::optional<Sent>> sent;
    bool names_stream;
  };

  void step_to(const std::string& stream) { steps_.push_back({control_.step_to(stream), !stream.empty()}); }
  /// Messages then flow, although the play counts as paused.
  [[nodiscard]] bool runs_to_stream() const { return std::ranges::any_of(steps_, &Step::names_stream); }
  /// The control's own is 0 until the first message, and follows a seek out of the window.
  [[nodiscard]] os::Duration position() const { return std::max(control_.position(), options_.start); }

  void obey(char key) {
    // From speed 0, the first change goes to 1.
    const auto scale_speed = [&](double factor) {
      const double speed = control_.speed() * factor;
      control_.set_speed(speed > 0 ? std::clamp(speed, 1 / speed_factor_max, speed_factor_max) : 1);
    };
    if (key == ' ') control_.paused() && !runs_to_stream() ? control_.resume() : control_.pause();
    if (key == 's') step_to({});
    if (key == 'n') step_to(options_.step_stream.empty() ? last_stream_ : options_.step_stream);
    if (key == Keyboard::right || key == 'f') control_.seek(position() + seek_stride);
    if (key == Keyboard::left || key == 'b') control_.seek(position() - seek_stride);
    if (key == Keyboard::up || key == '+' || key == '=') scale_speed(2);
    if (key == Keyboard::down || key == '-') scale_speed(0.5);
    if (key == 'j') control_.skip_silence();
    if (key == 'g') typed_.emplace();
  }

  void type(char key) {
    if (key == '\n' || key == '\r' || key == Keyboard::escape) {
      const std::string text = *std::exchange(typed_, std::nullopt);
      if (key != Keyboard::escape && !text.empty()) control_.seek(finder_.find_moment(text));
    } else if (key == '\b' || key == '\x7f') {
      // A whole character of UTF-8.
      const auto is_first_byte = [](char one) { return (one & 0xc0) != 0x80; };
      const auto first = std::find_if(typed_->rbegin(), typed_->rend(), is_first_byte);
      typed_->resize(std::max<std::ptrdiff_t>(typed_->rend() - first - 1, 0));
    } else if (const auto byte = static_cast<unsigned char>(key);
               byte >= ' ' && byte < static_cast<unsigned char>(Keyboard::up)) {
      *typed_ += key;
    }
  }

  void show_steps() {
    for (; !steps_.empty() && steps_.front().sent.wait_for(os::Duration(0)) == std::future_status::ready;
         steps_.pop_front()) {
      try {
        if (const std::optional<Sent> sent = steps_.front().sent.get()) show(*sent);
      } catch (const Error& error) {
        log(LogLevel::warning, error.what());
      }
    }
  }

  void show(const Sent& sent) {
    constexpr std::size_t shown_bytes = 600;
    last_stream_ = sent.stream;
    std::string fields;
    const msg::Value value = types_.type(sent.type, {.schema = sent.definition}).fields(sent.message);
    if (value.bytes()) JsonWriter(false, fields).raw(": ").structure(value);
    if (fields.size() > shown_bytes) fields.replace(shown_bytes, std::string::npos, "...");
    log(LogLevel::info, fmt::format("sent {} ({}), stamp {:.6f}{}", sent.stream, os::format_size(sent.message.size()),
                                    sent.ts, fields));
  }

  [[nodiscard]] std::string status() const {
    const bool stands = control_.paused() && !runs_to_stream();
    std::string text = fmt::format("{} {}", stands ? "paused at" : "playing", os::format_duration(position()));
    if (const double speed = control_.speed(); speed != 1 && speed > 0) text += fmt::format(" at {:.4g}x", speed);
    const bool is_silent = control_.silence() >= std::chrono::seconds(2);
    if (is_silent) text += fmt::format(", silence: next message in {}", os::format_duration(control_.silence()));
    if (!keyboard_.is_open()) return text;
    return text + (is_silent ? "   j: skip it   q: quit" : "  space: pause  s n: step  arrows: seek, speed  q: quit");
  }

  PlayControl& control_;
  const KeyOptions& options_;
  const std::stop_token& done_;
  Keyboard keyboard_;
  input::WindowFinder finder_;
  msg::TypeBook types_;
  std::deque<Step> steps_;
  std::string last_stream_;
  std::optional<std::string> typed_;  ///< After a `g`.
};

}  // namespace

Keys obey_keys(PlayControl& control, const KeyOptions& options, const std::stop_token& done) {
  return Steering(control, options, done).run();
}

}  // namespace reel::cli
