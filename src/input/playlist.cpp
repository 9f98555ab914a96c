#include "input/playlist.hpp"

#include <algorithm>
#include <cassert>
#include <utility>

#include <fmt/format.h>

#include "msg/tf/tf_tree.hpp"
#include "os/error.hpp"
#include "os/text.hpp"

namespace reel::input {
namespace {

/// dimos keeps a number in a column, but sends it as a pickle. The opcodes `I` and `F` take decimal text.
std::string pickle_number(std::string_view text, bool is_float) {
  is_float = is_float || text.find_first_not_of("-0123456789") != std::string_view::npos;
  return fmt::format("\x80\x02{}{}\n.", is_float ? 'F' : 'I', text);
}

}  // namespace

bool Track::is_static_tf() const { return type.is_tf() && msg::hold_of(topic, false) == msg::Hold::for_ever; }

bool Track::is_latched_unsaid() const {
  return (latched || is_static_tf()) && description.qos.find("durability") == std::string::npos;
}

Playlist::Playlist(Input& input, PlaylistOptions options)
    : input_(input), options_(std::move(options)), filter_(options_.select), decoder_(options_.codecs, options_.jpeg) {
  if (!options_.stop.stop_requested()) input.require_matches(filter_);
  seek({});
  const std::vector<std::size_t> sizes =
      options_.measure ? input.message_sizes(filter_, decoder_, options_.stop) : std::vector<std::size_t>();
  add_tracks();
  for (std::size_t i = 0; i < sizes.size(); ++i) tracks_[i].message_bytes = sizes[i];
}

std::optional<Cue> Playlist::next() {
  if (is_past_window()) return std::nullopt;
  if (!std::exchange(is_ahead_, false)) item_ = reader_->next();
  if (item_ != nullptr && item_->repeat && !start_time_) {
    start_time_ = input_.start_time(rest_, options_.stop);
    // Context is nothing without what it is the context of.
    while (!start_time_ && item_ != nullptr) item_ = reader_->next();
  }
  if (item_ == nullptr) return std::nullopt;
  if (item_->key.stream >= tracks_.size()) add_tracks();
  const Cue cue{item_->key.stream,    time_of(*item_), std::max(item_->elapsed, rest_.start),
                item_->row->envelope, item_->writer,   item_->repeat};
  const Track& track = tracks_[cue.track];
  // Only a recording splits a message, into rows that share an arrival number.
  const bool may_be_split = item_->cursor != nullptr && item_->row->arrival;
  if (may_be_split && track.type.is_tf() && track.unknown_codec.empty()) join_transforms(track.type);
  return cue;
}

void Playlist::seek(os::Duration place) {
  place = std::max(place, filter_.start());
  // A loop's laps share their context, which takes a walk to find.
  if (!reading_ || place != rest_.start) {
    rest_ = options_.select;
    rest_.start = place;
    if (is_past_window()) return;
    if (rest_.duration) *rest_.duration -= place - filter_.start();
    reading_ = input_.with_context(rest_, {.stop = options_.stop, .progress = options_.progress});
    start_time_.reset();
  }
  if (is_past_window()) return;
  reader_ = input_.read(rest_, *reading_);
  is_ahead_ = false;
  last_time_.reset();
}

/// A repeat keeps the arrival time of its original, which must not take the output's time back.
std::chrono::microseconds Playlist::time_of(const store::Item& item) {
  if (item.repeat && !last_time_) return store::to_microseconds(start_time_.value_or(item.time));
  last_time_ = item.repeat ? std::max(*last_time_, item.time) : item.time;
  return item.exact_time ? *item.exact_time : store::to_microseconds(*last_time_);
}

void Playlist::add_tracks() {
  while (tracks_.size() < input_.streams().size()) {
    const std::size_t place = tracks_.size();
    const Stream& stream = input_.streams()[place];
    const StreamReport& about = stream.about;
    tracks_.push_back({.name = about.name,
                       .topic = about.topic.empty() ? "/" + about.name : about.topic,  // As dimos names a port's.
                       .type = input_.type_of(place),
                       .description = stream.description,
                       .unknown_codec = decoder_.knows(about.codec) ? "" : about.codec,
                       .selected = filter_.takes(stream.label()),
                       .latched = input_.is_latched(place)});
    Track& track = tracks_.back();
    if (about.type.empty() && !track.type.name().empty()) track.description.bare_channel = true;
  }
}

/// Only the next row tells whether a tf message goes on, so this leaves the reader there.
void Playlist::join_transforms(const msg::MessageType& type) {
  const ByteView first = load();
  joined_.assign(first.begin(), first.end());
  for (item_ = reader_->next(); item_ != nullptr && !item_->starts_message; item_ = reader_->next()) {
    type.join_tf(joined_, load());
  }
  is_ahead_ = true;
}

ByteView Playlist::load() {
  assert(item_ != nullptr);
  const Row row = reader_->load();
  // Nothing that is made from it would show the damage any more.
  if (row.damaged) {
    throw Error(Errc::damaged,
                fmt::format("row {} of {} in {} does not match its checksum; `reel verify` lists all the "
                            "damage, and a window or --exclude can leave it out",
                            item_->key.id, os::printable(row.stream), input_.name()));
  }
  if (const store::Cursor* cursor = item_->cursor; cursor != nullptr && cursor->is_scalar()) {
    number_ = pickle_number(os::text_of(row.payload), cursor->stream().python_class == "builtins.float");
    return os::bytes_of(number_);
  }
  return decoder_.knows(row.codec) ? decoder_.decode(row.stream, row.codec, row.payload) : row.payload;
}

}  // namespace reel::input
