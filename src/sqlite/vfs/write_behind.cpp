#include "sqlite/vfs/write_behind.hpp"

#include <algorithm>
#include <new>
#include <utility>

#include <sys/mman.h>

#include "os/copy.hpp"

namespace reel::sqlite {
namespace {

constexpr std::size_t ranges_max = 16;
/// The usual size of a huge page.
constexpr std::size_t alignment = 2 << 20;

std::byte* allocate(std::size_t size) {
  void* memory = nullptr;
  if (::posix_memalign(&memory, alignment, size) != 0) throw std::bad_alloc();
  // The kernel pins, and the device is given, one piece instead of hundreds.
  ::madvise(memory, size, MADV_HUGEPAGE);
  return static_cast<std::byte*>(memory);
}

}  // namespace

void WriteBehind::Chunk::fill(ByteView bytes, std::int64_t at) noexcept {
  os::copy(bytes, memory + (at - offset));
  Range range{at, at + std::ssize(bytes)};
  const auto first = std::ranges::find_if(filled, [&](Range other) { return other.end >= range.begin; });
  auto last = first;
  for (; last != filled.end() && last->begin <= range.end; ++last) {
    range = {std::min(range.begin, last->begin), std::max(range.end, last->end)};
  }
  filled.insert(filled.erase(first, last), range);
}

ByteView WriteBehind::Chunk::view(Range range) const noexcept {
  return {memory + (range.begin - offset), static_cast<std::size_t>(range.end - range.begin)};
}

WriteBehind::WriteBehind(Shape shape, std::unique_ptr<os::WriteQueue> queue, WriteNow write_now)
    : shape_(shape),
      memory_(allocate(shape.chunk_bytes * shape.chunks), &std::free),
      queue_(std::move(queue)),
      write_now_(std::move(write_now)),
      chunks_(shape.chunks) {
  for (Chunk& chunk : chunks_) {
    chunk.memory = memory_.get() + free_.size() * shape.chunk_bytes;
    chunk.filled.reserve(ranges_max);
    free_.push_back(&chunk);
  }
  gathering_.reserve(shape.gathering);
  sent_.reserve(os::WriteQueue::depth);
}

int WriteBehind::write(ByteView bytes, std::int64_t offset) noexcept {
  while (!bytes.empty() && failure_ == 0) {
    const std::size_t within = static_cast<std::size_t>(offset) % shape_.chunk_bytes;
    const ByteView part = bytes.first(std::min(shape_.chunk_bytes - within, bytes.size()));
    select(offset - static_cast<std::int64_t>(within));
    Chunk& chunk = *gathering_.back();
    chunk.fill(part, offset);
    const bool is_whole = chunk.view(chunk.filled.front()).size() == shape_.chunk_bytes;
    if (is_whole || chunk.filled.size() == ranges_max) send(gathering_.size() - 1);
    bytes = bytes.subspan(part.size());
    offset += std::ssize(part);
  }
  return outcome();
}

int WriteBehind::settle(std::int64_t offset, std::size_t size) noexcept {
  const Range wanted{offset, offset + static_cast<std::int64_t>(size)};
  for (std::size_t index = gathering_.size(); index-- > 0;) {
    if (std::ranges::any_of(gathering_[index]->filled, [&](Range range) { return range.overlaps(wanted); }))
      send(index);
  }
  finish_overlapping(wanted);
  return outcome();
}

int WriteBehind::flush() noexcept {
  while (!gathering_.empty()) send(0);
  while (!sent_.empty()) finish_oldest();
  return outcome();
}

void WriteBehind::discard() noexcept {
  for (std::size_t left = sent_.size(); queue_ && left > 0; --left) static_cast<void>(queue_->finish_oldest());
  sent_.clear();
  gathering_.clear();
  free_.clear();
  for (Chunk& chunk : chunks_) free_.push_back(&chunk);
}

void WriteBehind::select(std::int64_t offset) noexcept {
  if (const auto found = std::ranges::find(gathering_, offset, &Chunk::offset); found != gathering_.end()) {
    std::rotate(found, found + 1, gathering_.end());
    return;
  }
  if (gathering_.size() == shape_.gathering) send(0);
  while (free_.empty()) finish_oldest();
  Chunk& chunk = *gathering_.emplace_back(free_.back());
  free_.pop_back();
  chunk.offset = offset;
  chunk.filled.clear();
}

void WriteBehind::send(std::size_t index) noexcept {
  Chunk& chunk = *gathering_[index];
  gathering_.erase(gathering_.begin() + static_cast<std::ptrdiff_t>(index));
  for (const Range& range : chunk.filled) {
    finish_overlapping(range);  // Or the older bytes could land last.
    if (sent_.size() == os::WriteQueue::depth) finish_oldest();
    sent_.push_back({.chunk = &chunk, .range = range, .frees_chunk = &range == &chunk.filled.back()});
    if (queue_) queue_->start({chunk.view(range), static_cast<std::uint64_t>(range.begin)});
  }
}

void WriteBehind::finish_oldest() noexcept {
  const Sent sent = sent_.front();
  sent_.erase(sent_.begin());
  // Unlike a failed sync, a failed write has lost nothing: its bytes are still here.
  const bool written = queue_ && queue_->finish_oldest();
  if (!written && failure_ == 0) failure_ = write_now_(sent.chunk->view(sent.range), sent.range.begin);
  if (sent.frees_chunk) free_.push_back(sent.chunk);
}

void WriteBehind::finish_overlapping(Range range) noexcept {
  while (std::ranges::any_of(sent_, [&](const Sent& sent) { return sent.range.overlaps(range); })) finish_oldest();
}

int WriteBehind::outcome() noexcept {
  if (failure_ != 0) discard();
  return std::exchange(failure_, 0);
}

}  // namespace reel::sqlite
