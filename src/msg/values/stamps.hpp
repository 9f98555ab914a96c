#pragma once

#include <chrono>
#include <functional>
#include <set>
#include <span>

#include "msg/message_type.hpp"

namespace reel::msg {

/// Changes the stamps of one type's messages in place: the times in fields called `stamp`, `timestamp` or `clock`,
/// however deep. It borrows the type. Const calls may come from several threads.
class StampEditor {
 public:
  using Change = std::function<std::chrono::nanoseconds(std::chrono::nanoseconds)>;

  explicit StampEditor(const MessageType& type);

  /// Whether the type has any.
  [[nodiscard]] bool has_stamps() const { return !holders_.empty(); }
  /// Replaces each with `change(stamp)`, in order. A stamp of zero means none, and stays.
  void edit(std::span<std::byte> message, const Change& change) const;

 private:
  void edit_struct(const Value& owner, std::span<std::byte> message, const Change& change) const;

  const MessageType* type_;
  std::set<const Type*> holders_;  ///< The types with a stamp anywhere within.
};

}  // namespace reel::msg
