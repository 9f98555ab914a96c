#include "transport/lcm/assembly.hpp"

#include <algorithm>
#include <cassert>
#include <utility>
#include <vector>

namespace reel::transport::lcm {

Assembly::Assembly(const Fragment& model, Bytes buffer)
    : message_bytes_(model.message_bytes), count_(model.count), data_(std::move(buffer)) {
  // The memory of one huge message must not count against the limit for all that follow it.
  constexpr std::size_t reused_bytes_max = std::size_t{16} << 20;
  if (data_.capacity() > reused_bytes_max) data_ = Bytes();
  data_.clear();
  if (message_bytes_ > message_bytes_max) discard();
}

bool Assembly::add(const Fragment& fragment) {
  if (!fits(fragment)) return false;
  const Piece piece{.offset = fragment.offset, .size = fragment.data.size(), .stored_at = data_.size()};
  if (!pieces_.emplace(fragment.index, piece).second) return false;
  if (discarded_) return true;
  in_order_ = in_order_ && piece.offset == piece.stored_at;
  const std::size_t needed = data_.size() + piece.size;
  if (needed > data_.capacity() && needed <= message_bytes_) {
    data_.reserve(std::min<std::size_t>(4 * needed, message_bytes_));
  }
  data_.insert(data_.end(), fragment.data.begin(), fragment.data.end());
  return true;
}

void Assembly::discard() {
  discarded_ = true;
  data_ = Bytes();
}

bool Assembly::contradicts(const Fragment& fragment) const {
  const auto found = pieces_.find(fragment.index);
  if (discarded_ || found == pieces_.end()) return false;
  return !std::ranges::equal(ByteView(data_).subspan(found->second.stored_at, found->second.size), fragment.data);
}

bool Assembly::lacks_only_head() const noexcept { return !pieces_.empty() && pieces_.begin()->first == missing(); }

bool Assembly::lacks_only_tail() const noexcept {
  return !pieces_.empty() && pieces_.rbegin()->first == pieces_.size() - 1;
}

std::size_t Assembly::held_bytes() const noexcept {
  constexpr std::size_t node_bytes = 80;  // A piece, its links in the map and the allocator's header.
  return data_.capacity() + pieces_.size() * node_bytes;
}

std::optional<Bytes> Assembly::finish() {
  assert(missing() == 0);
  if (discarded_ || data_.size() < message_bytes_) return std::nullopt;
  if (in_order_) return std::move(data_);
  std::vector<Piece> by_offset;
  by_offset.reserve(pieces_.size());
  for (const auto& [index, piece] : pieces_) by_offset.push_back(piece);
  std::ranges::sort(by_offset, {}, &Piece::offset);
  Bytes message;
  message.reserve(message_bytes_);
  for (const Piece& piece : by_offset) {
    if (piece.offset > message.size()) return std::nullopt;
    const ByteView data = ByteView(data_).subspan(piece.stored_at, piece.size);
    const std::size_t overlap = std::min(message.size() - piece.offset, data.size());
    if (!std::ranges::equal(data.first(overlap), ByteView(message).subspan(piece.offset, overlap))) return std::nullopt;
    const ByteView rest = data.subspan(overlap);
    message.insert(message.end(), rest.begin(), rest.end());
  }
  if (message.size() != message_bytes_) return std::nullopt;
  return message;
}

}  // namespace reel::transport::lcm
