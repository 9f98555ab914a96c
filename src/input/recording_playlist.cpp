#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "codec/decoder.hpp"
#include "input/context.hpp"
#include "input/playlist.hpp"
#include "msg/tf/tf_message.hpp"
#include "os/error.hpp"

namespace reel::replay {
namespace {

/// dimos keeps a number in a column, but sends it as a pickle. The opcodes `I` and `F` take decimal text.
Bytes pickle_number(ByteView decimal, bool is_float) {
  const std::string_view text(reinterpret_cast<const char*>(decimal.data()), decimal.size());
  is_float = is_float || text.find_first_not_of("-0123456789") != std::string_view::npos;
  const std::string pickle = fmt::format("\x80\x02{}{}\n.", is_float ? 'F' : 'I', text);
  const ByteView bytes = std::as_bytes(std::span(pickle));
  return {bytes.begin(), bytes.end()};
}

class RecordingPlaylist final : public Playlist {
 public:
  RecordingPlaylist(const std::filesystem::path& file, PlaylistOptions options)
      : options_(std::move(options)),
        filter_(options_.select),
        part_set_(file),
        decoder_(options_.codecs, options_.decode_jpeg ? codec::Decoder::Jpeg::expand : codec::Decoder::Jpeg::keep),
        context_(find_context(part_set_, options_.select, options_.stop)) {
    add_tracks();
    measure_tracks();
    start_reader();
  }

  [[nodiscard]] const std::deque<Track>& tracks() const override { return tracks_; }

  [[nodiscard]] std::optional<Cue> next() override {
    if (!std::exchange(is_ahead_, false)) item_ = reader_->next();
    if (item_ != nullptr && item_->repeat && !start_time_) {
      start_time_ = find_start(part_set_, options_.select, options_.stop);
      // Context is nothing without what it is the context of.
      while (!start_time_ && item_ != nullptr) item_ = reader_->next();
    }
    if (item_ == nullptr) return std::nullopt;
    add_tracks();
    const Cue cue{item_->key.stream, store::to_microseconds(time_of(*item_)),
                  std::max(item_->elapsed, filter_.start())};
    if (tracks_[cue.track].type == msg::tf_type && tracks_[cue.track].unknown_codec.empty()) join_transforms();
    return cue;
  }

  [[nodiscard]] ByteView read() override { return is_ahead_ ? ByteView(made_) : load(); }

  void rewind() override { start_reader(); }

  [[nodiscard]] os::Duration reached() const override { return reader_->extent().reached; }

 private:
  void start_reader() {
    reader_.emplace(part_set_, options_.select,
                    store::ReaderOptions{.set_aside = true,
                                         .only_copies = true,
                                         .context = context_,
                                         .stop = options_.stop,
                                         .progress = options_.progress});
    is_ahead_ = false;
    last_time_.reset();
  }

  /// A repeat keeps the arrival time of its original, which must not take the output's time back.
  double time_of(const store::Item& item) {
    if (!item.repeat) return last_time_.emplace(item.time);
    return last_time_ ? last_time_.emplace(std::max(*last_time_, item.time)) : start_time_.value_or(item.time);
  }

  void add_tracks() {
    while (tracks_.size() < part_set_.streams().size()) {
      const store::PartSetStream& stream = part_set_.streams()[tracks_.size()];
      const StreamReport& about = stream.about;
      tracks_.push_back({.name = about.name,
                         .topic = about.topic.empty() ? "/" + about.name : about.topic,  // As dimos names a port's.
                         .type = about.type,
                         .schema = stream.schema,
                         .unknown_codec = decoder_.knows(about.codec) ? "" : about.codec,
                         .selected = filter_.takes(stream.label())});
    }
  }

  /// By each stream's first message, since finding the largest would mean reading them all.
  void measure_tracks() {
    constexpr std::size_t slack_bytes = 1024;
    const auto is_unmeasured = [](const Track& track) { return track.selected && track.message_bytes == 0; };
    for (const std::filesystem::path& part : part_set_.parts()) {
      if (std::ranges::none_of(tracks_, is_unmeasured) || options_.stop.stop_requested()) return;
      const store::FileView view(part);
      for (const store::StoredStream& stream : view.streams()) {
        const std::size_t place = part_set_.place_of(view, stream);
        if (place >= tracks_.size() || !is_unmeasured(tracks_[place])) continue;
        std::size_t bytes = stream.totals.bytes / std::max<std::uint64_t>(stream.totals.messages, 1);
        try {
          store::Cursor cursor(view, stream);
          if (!cursor.next() || !cursor.load_payload()) continue;
          bytes = std::max(std::min<std::size_t>(bytes, 64 * cursor.row().payload.size()),
                           decoder_.decode("", cursor.row().codec, cursor.row().payload).size());
        } catch (const Error&) {
          bytes = 0;  // It is told when the row's turn comes.
        }
        tracks_[place].message_bytes = bytes + bytes / 4 + slack_bytes;
      }
    }
  }

  /// Only the next row tells whether a tf message goes on, so this leaves the reader there.
  void join_transforms() {
    const ByteView first = load();
    made_ = Bytes(first.begin(), first.end());
    for (item_ = reader_->next(); item_ != nullptr && !item_->starts_message; item_ = reader_->next()) {
      msg::join_tf(made_, load());
    }
    is_ahead_ = true;
  }

  ByteView load() {
    const Row row = reader_->load();
    const store::Cursor& cursor = *item_->cursor;
    // Nothing that is made from it would show the damage any more.
    if (row.damaged) {
      throw Error(Errc::damaged, fmt::format("row {} of {} in {} does not match its checksum; `reel verify` lists all "
                                             "the damage, which a window or a choice of streams can leave out",
                                             cursor.id(), os::printable(row.stream), part_set_.name()));
    }
    if (cursor.is_scalar())
      return number_ = pickle_number(row.payload, cursor.stream().python_class == "builtins.float");
    return decoder_.knows(row.codec) ? decoder_.decode(row.stream, row.codec, row.payload) : row.payload;
  }

  PlaylistOptions options_;
  store::SelectionFilter filter_;
  store::PartSet part_set_;
  codec::Decoder decoder_;
  std::set<store::RowKey> context_;
  std::deque<Track> tracks_;  ///< One for each of the archive's streams.
  std::optional<store::Reader> reader_;
  const store::Item* item_ = nullptr;
  std::optional<double> start_time_;
  std::optional<double> last_time_;  ///< Of the last cue, from the first ordinary one on.
  bool is_ahead_ = false;            ///< The last cue's message is in `made_`, and `item_` is the next one's.
  Bytes made_;
  Bytes number_;
};

}  // namespace

std::unique_ptr<Playlist> open_recording_playlist(const std::filesystem::path& file, PlaylistOptions options) {
  return std::make_unique<RecordingPlaylist>(file, std::move(options));
}

}  // namespace reel::replay
