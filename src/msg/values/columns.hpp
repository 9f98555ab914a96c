// Many messages of one type, field by field, laid out as Arrow and NumPy take them.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "msg/message_type.hpp"
#include "msg/values/numbers.hpp"
#include "os/copy.hpp"
#include "os/text.hpp"

namespace reel::msg {

/// All the elements that one field has had, in order.
struct Column {
  const Field* field = nullptr;  ///< Null for the messages themselves.
  bool is_wanted = true;
  std::size_t fixed_elements = 0;  ///< In each message, or 0 if that varies.
  /// Of an array whose length varies: 0, and then how many elements there were after each. Else empty.
  std::vector<std::int64_t> array_ends;
  Bytes data;                           ///< The numbers, or the texts without anything between them.
  std::size_t filled = 0;               ///< Of `data`, which has more room until the columns are taken.
  std::vector<std::int64_t> text_ends;  ///< Of texts: 0, and then where each ends in `data`.
  std::vector<Column> children;         ///< Of structs: one for each field.

  void count_elements(std::size_t count) {
    if (!array_ends.empty()) array_ends.push_back(array_ends.back() + static_cast<std::int64_t>(count));
  }
  void add_numbers(ByteView numbers, std::size_t size, std::endian order) {
    if (data.size() - filled < numbers.size()) data.resize(std::max(2 * data.size(), filled + numbers.size()));
    const std::span<std::byte> room = std::span(data).subspan(filled, numbers.size());
    // With a constant size, the copy is one instruction.
    numbers.size() == sizeof(double) ? os::copy(numbers.first(sizeof(double)), room.data())
                                     : os::copy(numbers, room.data());
    reorder(room, size, order);
    filled += numbers.size();
  }
  void add_text(std::string_view text) {
    add_numbers(os::bytes_of(text), 1, std::endian::native);
    text_ends.push_back(static_cast<std::int64_t>(filled));
  }
};

/// Use from one thread at a time. Calls throw Error, after which the columns are of no use.
class Columns {
 public:
  /// For about so many `rows` of `type`, which must outlive it. `paths`, such as `header.stamp`, name the fields to
  /// keep, with all that those hold. Without any, all are kept.
  Columns(const MessageType& type, std::vector<std::string> paths, std::size_t rows);

  /// The first message chooses among the versions of the type.
  void add(ByteView message);
  /// Ends the use of this object.
  [[nodiscard]] Column take();

 private:
  void lay_out(const Type& schema);
  void add_children(Column& parent, const Type& type, const std::string& prefix, std::size_t depth, std::size_t rows);

  const MessageType& type_;
  std::vector<std::string> paths_;
  std::size_t rows_;
  std::size_t count_ = 0;  ///< Of the columns.
  const Type* schema_ = nullptr;
  Column whole_;
};

}  // namespace reel::msg
