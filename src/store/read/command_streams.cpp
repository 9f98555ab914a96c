#include "store/read/command_streams.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "msg/message_type.hpp"
#include "os/text.hpp"

namespace reel::store {
namespace {

/// In lower case, parted at all that is no letter.
std::vector<std::string> words_of(std::string_view text) {
  std::vector<std::string> words(1);
  for (const char c : os::lower_case(text)) {
    if (c >= 'a' && c <= 'z') {
      words.back() += c;
    } else if (!words.back().empty()) {
      words.emplace_back();
    }
  }
  return words;
}

bool has_word_starting(std::string_view text, std::initializer_list<std::string_view> starts) {
  return std::ranges::any_of(words_of(text), [&](const std::string& word) {
    return std::ranges::any_of(starts, [&](std::string_view start) { return word.starts_with(start); });
  });
}

bool speaks_of_commands(std::string_view text) {
  // Also within a word, as in `lowcmd` and `JointCommand`.
  constexpr std::array<std::string_view, 5> parts{"cmd", "command", "setpoint", "teleop", "request"};
  const std::vector<std::string> words = words_of(text);
  return std::ranges::any_of(words, [&](const std::string& word) {
    const bool is_rpc = word == "req" || (word == "rpc" && words.back() != "res");
    return is_rpc || std::ranges::any_of(parts, [&](auto part) { return word.find(part) != std::string::npos; });
  });
}

}  // namespace

bool is_surely_command(const StreamLabel& stream) {
  // PX4 obeys what comes under that name.
  const bool feeds_autopilot = stream.topic.find("fmu/in/") != std::string_view::npos;
  return msg::MessageType(stream.type).is_command() || feeds_autopilot || speaks_of_commands(stream.name) ||
         speaks_of_commands(stream.topic) || speaks_of_commands(stream.type);
}

bool looks_like_command(const StreamLabel& stream) {
  const std::string name = std::string(stream.name) + ' ' + std::string(stream.topic);
  // These are as often measurements, which then say so. Holding one back costs a flag; playing a command may cost more.
  const bool may_drive = msg::MessageType(stream.type).may_be_command() ||
                         has_word_starting(name, {"action", "actuat", "control", "ctrl", "estop", "joy", "steer",
                                                  "target", "throttle", "torque"});
  const bool measures = has_word_starting(name, {"feedback", "measur", "odom", "sensor", "state", "status"});
  return is_surely_command(stream) || (may_drive && !measures);
}

}  // namespace reel::store
