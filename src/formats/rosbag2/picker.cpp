#include <optional>

#include "formats/rosbag2/bag.hpp"
#include "formats/rosbag2/table.hpp"

namespace reel::formats {
namespace {

/// Takes what db3::spot_of() gives.
class RowPicker final : public Picker {
 public:
  explicit RowPicker(const std::filesystem::path& path) : pages_(path) {}

  [[nodiscard]] ByteView load(const Spot& spot, std::size_t size) override {
    const auto page = static_cast<std::uint32_t>(spot.block >> 32U);
    const auto index = static_cast<std::uint32_t>(spot.block);
    const bool has_leaf = leaf_.number() == page || leaf_.load(pages_, page);
    const std::optional<db3::Cell> cell = has_leaf && index < leaf_.size() ? leaf_.cell(index) : std::nullopt;
    const std::size_t end = spot.offset + size;
    if (!cell || end > cell->size) return {};
    if (end <= cell->local.size()) return cell->local.subspan(spot.offset, size);
    return db3::read_row(pages_, *cell, end, buffer_) ? ByteView(buffer_).subspan(spot.offset, size) : ByteView();
  }

  /// The pages are read ahead by about as much.
  [[nodiscard]] std::size_t held_bytes() const override { return 2 * buffer_.capacity(); }

 private:
  db3::Pages pages_;
  db3::Leaf leaf_;
  Bytes buffer_;
};

}  // namespace

std::unique_ptr<Picker> pick_from_db3(const std::filesystem::path& path) { return std::make_unique<RowPicker>(path); }

}  // namespace reel::formats
