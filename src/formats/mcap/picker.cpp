#include <algorithm>
#include <optional>

#include <fcntl.h>

#include "formats/mcap/decompressor.hpp"
#include "formats/mcap/reader.hpp"
#include "formats/mcap/splitter.hpp"

namespace reel::formats {
namespace mcap {
namespace {

class ChunkPicker final : public Picker {
 public:
  explicit ChunkPicker(const std::filesystem::path& path)
      : fd_(os::Fd::open(path, O_RDONLY)), file_(fd_, os::file_size(fd_.get())) {}

  [[nodiscard]] ByteView load(const Spot& spot, std::size_t size) override {
    if (spot.block == 0) {
      largest_ = std::max(largest_, size);
      return file_.at(spot.offset, size);
    }
    if (spot.block != block_) expand(spot.block);
    return Source(records_).at(std::min<std::uint64_t>(spot.offset, records_.size()), size);
  }

  [[nodiscard]] std::size_t held_bytes() const override {
    // The decompressor's window is about as large as the chunk.
    return largest_ + 2 * buffer_.capacity();
  }

 private:
  void expand(std::uint64_t block) {
    block_ = 0;
    records_ = {};
    const std::optional<ChunkHead> head = ChunkHead::of(file_.at(block - 1, ChunkHead::bytes_max));
    if (!head || !Decompressor::knows(head->compression)) return;
    const ByteView stored = file_.at(block - 1 + head->stored_at, std::min(head->stored_size, chunk_bytes_max));
    largest_ = std::max(largest_, stored.size());
    const std::size_t limit = std::min(head->size, chunk_bytes_max);
    Decompressor::Result result = decompressor_.run(head->compression, stored, limit, buffer_);
    // As a walk takes the last chunk after a power cut.
    if (result.end == Decompressor::End::broken) {
      result = decompressor_.run(head->compression, without_final_zeros(stored), limit, buffer_);
    }
    if (result.end == Decompressor::End::broken) return;
    records_ = result.records;
    block_ = block;
  }

  os::Fd fd_;
  Source file_;
  std::size_t largest_ = 0;
  Decompressor decompressor_;
  Buffer buffer_;
  ByteView records_;
  std::uint64_t block_ = 0;  ///< Which `records_` are.
};

}  // namespace
}  // namespace mcap

std::unique_ptr<Picker> pick_from_mcap(const std::filesystem::path& path) {
  return std::make_unique<mcap::ChunkPicker>(path);
}

}  // namespace reel::formats
