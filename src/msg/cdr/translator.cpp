#include "msg/cdr/translator.hpp"

#include <algorithm>
#include <cassert>
#include <cstdint>
#include <utility>

#include <fmt/format.h>

#include "os/error.hpp"

namespace reel::msg {

Ros2Translator::Ros2Translator(MessageType type, bool is_lossy)
    : type_(std::move(type)), counterpart_(Ros2Type::of(type_.name())), is_lossy_(is_lossy) {}

Ros2Translator::Form Ros2Translator::form_of(ByteView message, bool passes) const {
  if (!passes && !(counterpart_ && counterpart_->fits(message))) return Form::none;
  if (type_.is_image() && (!passes || is_lossy_)) {
    if (const auto image = type_.picture(message); image && image->encoding == jpeg_encoding) return Form::jpeg;
  }
  return passes ? Form::same : Form::translated;
}

std::string Ros2Translator::why_not() const {
  const std::string type = os::printable(type_.name());
  if (counterpart_) return fmt::format("they do not fit the standard {}", type);
  return type.empty() ? "it has no type" : fmt::format("ROS 2 has no type {}", type);
}

const std::string& Ros2Translator::name(Form form) const {
  if (form != Form::same) return target(form).name();
  return type_.schema() != nullptr ? type_.schema()->name : type_.name();
}

std::string Ros2Translator::suffix(Form form) const {
  if (form == Form::jpeg) return "compressed";
  const std::string& type = name(form);
  return ros_topic(type.substr(type.rfind('/') + 1)).substr(1);
}

const Ros2Type& Ros2Translator::target(Form form) const {
  assert(form == Form::jpeg || (form == Form::translated && counterpart_));
  return form == Form::jpeg ? Ros2Type::compressed_image() : *counterpart_;
}

void Ros2Translator::append(Form form, ByteView message, Bytes& out) const {
  if (form == Form::jpeg) return append_compressed_image(type_, type_.picture(message).value(), out);
  if (form == Form::translated) return counterpart_->append_cdr(message, out);
  out.insert(out.end(), message.begin(), message.end());
}

std::string ros_topic(std::string_view topic) {
  std::string name = "/";
  for (const char c : topic) {
    const bool is_digit = c >= '0' && c <= '9';
    const bool is_letter = (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
    if (name.back() == '/' && c == '/') continue;
    if (name.back() == '/' && is_digit) name += '_';
    name += is_digit || is_letter || c == '/' ? c : '_';
  }
  return name.back() == '/' ? name + '_' : name;
}

std::string free_ros_topic(const std::string& base, std::string_view suffix,
                           const std::function<bool(const std::string&)>& claim) {
  std::string topic = base;
  for (int copy = 1; !claim(topic); ++copy) {
    topic = fmt::format("{}/{}{}", base, suffix, copy > 1 ? std::to_string(copy) : "");
  }
  return topic;
}

std::string moved_notice(std::string_view stream, std::string_view type, std::string_view topic) {
  return fmt::format("{} goes out as {} on {}, because ROS 2 takes only plain names, and one type for each",
                     os::printable(stream), os::printable(type), topic);
}

MessageType clock_type() { return MessageType("rosgraph_msgs/msg/Clock"); }

Bytes clock_message(std::chrono::microseconds time) {
  constexpr std::int64_t per_second = 1'000'000;
  const std::int64_t micros = std::clamp<std::int64_t>(time.count(), 0, INT32_MAX * per_second);
  Bytes out{std::byte{0}, std::byte{1}, std::byte{0}, std::byte{0}};  // CDR_LE, without options.
  for (const std::int64_t field : {micros / per_second, micros % per_second * 1000}) {
    for (const unsigned shift : {0U, 8U, 16U, 24U}) out.push_back(static_cast<std::byte>(field >> shift));
  }
  return out;
}

}  // namespace reel::msg
