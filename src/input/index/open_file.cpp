#include "input/index/open_file.hpp"

#include <algorithm>
#include <map>
#include <string>
#include <utility>

#include <fmt/format.h>

#include "input/log_input.hpp"
#include "os/units.hpp"
#include "store/format/checksum.hpp"
#include "store/read/blob_walk.hpp"

namespace reel::input {
namespace {

class LogFile final : public OpenFile {
 public:
  explicit LogFile(std::unique_ptr<formats::Picker> picker) : picker_(std::move(picker)) {}

  [[nodiscard]] std::optional<Row> load(const StreamReport& stream, const Entry& entry, bool /*whole*/) override {
    const ByteView payload = picker_->load({.block = entry.block, .offset = entry.offset}, entry.size);
    if (payload.size() != entry.size || ((entry.flags & Entry::has_check) != 0 && check_of(payload) != entry.check)) {
      return std::nullopt;
    }
    Row row{.stream = stream.name,
            .topic = stream.topic,
            .type = stream.type,
            .codec = "raw",
            .ts = entry.ts,
            .reception_ts = entry.reception_ts,
            .payload = payload};
    if ((entry.flags & Entry::has_envelope) != 0) row.envelope = {entry.reception_ns, entry.publish_ns, entry.sequence};
    return row;
  }

  [[nodiscard]] bool rest() override { return true; }
  [[nodiscard]] std::size_t held_bytes() const override { return picker_->held_bytes(); }

 private:
  std::unique_ptr<formats::Picker> picker_;
};

class PartFile final : public OpenFile {
 public:
  explicit PartFile(const std::filesystem::path& file) : view_(file) {
    // From here on only a statement that is under way locks the file, so that a recorder can still append to it.
    view_.database().execute(fmt::format("COMMIT; PRAGMA cache_size = -{}", cache_bytes / os::kib));
  }

  [[nodiscard]] std::optional<Row> load(const StreamReport& stream, const Entry& entry, bool whole) override {
    const bool set_aside = (entry.flags & Entry::set_aside) != 0;
    if (lane_ == nullptr || lane_->set_aside != set_aside) {
      leave_lane();
      lane_ = find_lane(stream.name, set_aside);
      if (lane_ == nullptr) return std::nullopt;
    }
    const auto id = static_cast<std::int64_t>(entry.block);
    const bool is_checked = (entry.flags & Entry::has_check) != 0;
    store::Cursor& cursor = lane_->cursor;
    if (!whole && is_checked && lane_->blobs && lane_->blobs->reach(id)) {
      const ByteView payload = lane_->blobs->payload();
      // The row itself tells why, if it does not match.
      if (store::checksum(entry.ts, payload) == entry.offset) {
        return Row{.codec = cursor.stream().totals.codec, .payload = payload};
      }
    }
    if (std::exchange(lane_->row_id, id) != id - 1) cursor.seek(id);
    if (!cursor.next() || cursor.id() != id || cursor.row().ts != entry.ts ||
        cursor.checksum().value_or(0) != entry.offset) {
      return std::nullopt;
    }
    store::require_payload(view_, cursor);
    return cursor.row();
  }

  [[nodiscard]] bool rest() override {
    leave_lane();
    view_.require_undisturbed();
    return !view_.is_live();  // Even an idle connection would keep a recorder from leaving a single file.
  }

  [[nodiscard]] bool is_current() const override { return view_.is_undisturbed(); }
  [[nodiscard]] std::size_t held_bytes() const override { return cache_bytes + view_.streams().size() * stream_bytes; }

 private:
  /// It holds the upper levels of the tables' trees.
  static constexpr std::size_t cache_bytes = 256 * os::kib;
  static constexpr std::size_t stream_bytes = 8 * os::kib;

  struct Lane {
    Lane(const store::FileView& view, const store::StoredStream& stream, bool of_set_aside)
        : set_aside(of_set_aside), cursor(view, stream, {.set_aside = set_aside}) {
      if (!set_aside) blobs = store::BlobWalk::of_stream(view.database(), stream.totals.name);
    }

    bool set_aside;
    store::Cursor cursor;
    /// For payloads alone, whose checksums the index has. That spares reading the rows again.
    std::optional<store::BlobWalk> blobs;
    std::optional<std::int64_t> row_id;  ///< Where `cursor` stands. The next id needs no search.
  };

  [[nodiscard]] Lane* find_lane(const std::string& name, bool set_aside) {
    if (const auto known = lanes_.find({name, set_aside}); known != lanes_.end()) return &known->second;
    const auto is_named = [&](const store::StoredStream& stream) { return stream.totals.name == name; };
    const auto stream = std::ranges::find_if(view_.streams(), is_named);
    if (stream == view_.streams().end()) return nullptr;
    return &lanes_.try_emplace({name, set_aside}, view_, *stream, set_aside).first->second;
  }

  void leave_lane() {
    if (lane_ == nullptr) return;
    lane_->cursor.seek(0);
    if (lane_->blobs) lane_->blobs->leave();
    lane_->row_id.reset();
    lane_ = nullptr;
  }

  store::FileView view_;
  std::map<std::pair<std::string, bool>, Lane> lanes_;
  Lane* lane_ = nullptr;
};

}  // namespace

std::unique_ptr<OpenFile> OpenFile::open(const std::filesystem::path& file) {
  if (auto picker = open_log_picker(file)) return std::make_unique<LogFile>(std::move(picker));
  return std::make_unique<PartFile>(file);
}

}  // namespace reel::input
