#pragma once

// How a stream goes out to ROS 2, in an MCAP file and in a play alike.

#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <string_view>

#include "msg/cdr/ros2.hpp"
#include "msg/message_type.hpp"
#include "reel/bytes.hpp"

namespace reel::msg {

/// Of one stream. Const calls may come from several threads.
class Ros2Translator {
 public:
  enum class Form {
    none,        ///< ROS 2 cannot have it.
    same,        ///< As it is.
    translated,  ///< As the type's counterpart.
    jpeg,        ///< As a compressed image.
  };

  /// For a stream of which nothing is known.
  Ros2Translator() = default;
  /// `is_lossy` says that the stream's codec has made JPEGs of its images.
  Ros2Translator(MessageType type, bool is_lossy);

  [[nodiscard]] const MessageType& source() const { return type_; }
  [[nodiscard]] bool has_counterpart() const { return counterpart_ != nullptr; }
  /// A message that `passes` needs no translation, unless reel has made a JPEG of it.
  [[nodiscard]] Form form_of(ByteView message, bool passes) const;
  /// For people: why a message has the form `none`.
  [[nodiscard]] std::string why_not() const;

  /// The type that goes out, unless `form` is `none`.
  [[nodiscard]] const std::string& name(Form form) const;
  /// What sets the form's topic apart where the stream's own is taken.
  [[nodiscard]] std::string suffix(Form form) const;
  /// Only for `translated` and `jpeg`.
  [[nodiscard]] const Ros2Type& target(Form form) const;
  /// Appends `message`, which has that form, as it goes out.
  void append(Form form, ByteView message, Bytes& out) const;

 private:
  MessageType type_;
  std::unique_ptr<Ros2Type> counterpart_;
  bool is_lossy_ = false;
};

/// Names of letters, digits and underscores, none empty or led by a digit, each after a slash.
[[nodiscard]] std::string ros_topic(std::string_view topic);

/// The first of `base`, `base/suffix`, `base/suffix2`... that `claim` accepts, since ROS 2 gives a topic one type.
[[nodiscard]] std::string free_ros_topic(const std::string& base, std::string_view suffix,
                                         const std::function<bool(const std::string&)>& claim);

/// For people: that `stream` had to leave its own topic.
[[nodiscard]] std::string moved_notice(std::string_view stream, std::string_view type, std::string_view topic);

/// The type that carries simulated time, and a message of it. A time that it cannot hold becomes the nearest.
[[nodiscard]] MessageType clock_type();
[[nodiscard]] Bytes clock_message(std::chrono::microseconds time);

}  // namespace reel::msg
