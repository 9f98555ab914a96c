#include "formats/rosbag2/messages.hpp"

#include <algorithm>
#include <chrono>
#include <functional>
#include <queue>
#include <tuple>
#include <utility>

#include <fmt/format.h>

#include "formats/counting.hpp"

namespace reel::formats::db3 {

bool holds_messages(const Table& table) {
  return table.has("data") && std::max(table.column("topic_id"), table.column("timestamp")) < table.column("data");
}

/// Merges the leaves: one is opened when its earliest row is due. In the file's order, every row's key is 0.
class Messages::RowWalk final : public Walk {
 public:
  RowWalk(Messages& messages, std::stop_token stop) : messages_(messages), stop_(std::move(stop)) {}

  [[nodiscard]] const LogMessage* next() override {
    while (!stop_.stop_requested()) {
      open_due_leaves();
      if (waiting_.empty()) break;
      const auto [key, row, place] = waiting_.top();
      waiting_.pop();
      if (messages_.skipped_[row]) continue;
      read_head(messages_.places_[place], row);
      // Only following a chain shows that it is whole, and load() could no longer skip the message.
      if (messages_.checked_[row] || read_whole()) {
        messages_.checked_[row] = true;
        message_ = {.channel = messages_.topics_.places.at(head_.topic),
                    .time = std::chrono::floor<std::chrono::microseconds>(std::chrono::nanoseconds(head_.time_ns)),
                    .envelope = Envelope{.reception_ns = head_.time_ns, .publish_ns = head_.time_ns},
                    .size = head_.data.size,
                    .spot = spot_of(messages_.places_[place].page, row - messages_.places_[place].first_row,
                                    head_.data.offset)};
        return &message_;
      }
      messages_.skipped_[row] = true;
      messages_.add_damage(fmt::format("row {} of {} is damaged", cell_.id, messages_.pages_.name()), head_.time_ns,
                           head_.time_ns);
    }
    return nullptr;
  }

  [[nodiscard]] ByteView load(std::size_t bytes) override {
    bytes = std::min(bytes, message_.size);
    if (!read(head_.data.offset + bytes)) throw changed(messages_.pages_.name());
    return loaded_.subspan(head_.data.offset, bytes);
  }

 private:
  using Waiting = std::tuple<std::int64_t, std::size_t, std::size_t>;  // Key, row and place.

  [[nodiscard]] std::int64_t key_of(std::int64_t time_ns) const { return messages_.by_time_ ? time_ns : 0; }

  void open_due_leaves() {
    for (; opened_ < messages_.places_.size(); ++opened_) {
      const Place& place = messages_.places_[opened_];
      if (!waiting_.empty() && waiting_.top() < Waiting(key_of(place.earliest_ns), place.first_row, 0)) return;
      for (std::size_t row = place.first_row; row < place.first_row + place.rows; ++row) {
        if (messages_.skipped_[row]) continue;
        if (messages_.by_time_) read_head(place, row);
        waiting_.emplace(key_of(head_.time_ns), row, opened_);
      }
    }
  }

  void read_head(const Place& place, std::size_t row) {
    const bool is_loaded = leaf_.number() == place.page || leaf_.load(messages_.pages_, place.page);
    const std::optional<Cell> cell = is_loaded ? leaf_.cell(row - place.first_row) : std::nullopt;
    const std::optional<Head> head = messages_.head_of(cell);
    if (!head || !messages_.topics_.places.contains(head->topic)) throw changed(messages_.pages_.name());
    cell_ = *cell;
    head_ = *head;
    loaded_ = cell_.local;
  }

  [[nodiscard]] bool read_whole() {
    if (cell_.size == loaded_.size()) return true;
    if (!messages_.read_whole(cell_, buffer_, nullptr)) return false;
    loaded_ = ByteView(buffer_).first(cell_.size);
    return true;
  }

  [[nodiscard]] bool read(std::size_t bytes) {
    if (bytes <= loaded_.size()) return true;
    if (!read_row(messages_.pages_, cell_, bytes, buffer_)) return false;
    loaded_ = ByteView(buffer_).first(bytes);
    return true;
  }

  Messages& messages_;
  std::stop_token stop_;
  std::size_t opened_ = 0;
  std::priority_queue<Waiting, std::vector<Waiting>, std::greater<>> waiting_;
  Leaf leaf_;
  Cell cell_;
  Head head_;
  Bytes buffer_;
  ByteView loaded_;  ///< Of the row.
  LogMessage message_;
};

Messages::Messages(Pages& pages, Log::Contents& contents, const Tables& tables, Topics topics,
                   const std::stop_token& stop)
    : pages_(pages),
      contents_(contents),
      tables_(tables),
      table_(tables.at("messages")),
      topic_column_(table_.column("topic_id")),
      time_column_(table_.column("timestamp")),
      data_column_(table_.column("data")),
      topics_(std::move(topics)),
      never_blank_(pages) {
  if (!count_sound_file(stop)) salvage(stop);
  by_time_ = tally_.goes_back && !tally_.a_channel_goes_back;
  if (by_time_) std::ranges::stable_sort(places_, {}, &Place::earliest_ns);
}

std::unique_ptr<Walk> Messages::walk(std::stop_token stop) { return std::make_unique<RowWalk>(*this, std::move(stop)); }

std::optional<Messages::Head> Messages::head_of(const std::optional<Cell>& cell) const {
  if (!cell || data_column_ >= cell->columns || !cell->values[data_column_].is_bytes()) return std::nullopt;
  const std::optional<std::int64_t> topic = cell->integer(topic_column_);
  const std::optional<std::int64_t> time_ns = cell->integer(time_column_);
  if (!topic || !time_ns) return std::nullopt;
  const bool can_add = !topics_.is_whole && contents_.channels.size() < channels_max;
  if (!can_add && !topics_.places.contains(*topic)) return std::nullopt;
  return Head{*topic, *time_ns, cell->values[data_column_]};
}

/// False, with nothing counted, if the file is not sound.
bool Messages::count_sound_file(const std::stop_token& stop) {
  if (pages_.is_torn() || pages_.is_unfinished() || pages_.has_surplus() || !topics_.is_whole) return false;
  bool is_whole = true;
  PageSet met(pages_);
  visit_trees(
      pages_, {table_.root}, met, [&](const Leaf& leaf) { add_leaf(leaf, nullptr); },
      [&](std::uint32_t /*page*/) { is_whole = false; }, stop);
  if (is_whole && tally_.bad_rows == 0 && tally_.claimed_bytes <= pages_.capacity()) return true;
  tally_ = {};
  places_.clear();
  skipped_.clear();
  checked_.clear();
  contents_.first_ns = contents_.last_ns = 0;
  for (Channel& channel : contents_.channels) {
    channel = {channel.topic, channel.type, channel.description, channel.latched};
  }
  return false;
}

/// Those of the tree, and those that it has lost and that look like its own, by the id of their first row.
std::vector<std::uint32_t> Messages::find_leaves(PageSet& met, bool& lacks_end, const std::stop_token& stop) {
  struct Found {
    std::int64_t first_id;
    std::uint32_t page;
  };
  std::vector<Found> found;
  // Enters its chains, and gives the id of its first message.
  const auto survey = [&](const Leaf& leaf) {
    std::optional<std::int64_t> id;
    for (std::size_t i = 0; i < leaf.size(); ++i) {
      const std::optional<Cell> cell = leaf.cell(i);
      if (!head_of(cell)) continue;
      if (!id) id = cell->id;
      if (cell->has_links) never_blank_.insert(cell->overflow);
    }
    return id;
  };
  const auto take = [&](const Leaf& leaf) {
    found.push_back({survey(leaf).value_or(found.empty() ? 0 : found.back().first_id), leaf.number()});
    lacks_end = false;
  };
  const auto lose = [&](std::uint32_t page) {
    never_blank_.insert(page);
    ++tally_.bad_rows;
    lacks_end = true;
  };
  visit_trees(pages_, {table_.root}, met, take, lose, stop);
  // Another table may look the same, such as a copy that somebody made before editing the bag.
  std::vector<std::uint32_t> roots;
  for (const auto& [name, table] : tables_) roots.push_back(table.root);
  visit_trees(pages_, roots, met, [](const Leaf& /*leaf*/) {}, [](std::uint32_t /*page*/) {}, stop);
  insert_free_pages(pages_, met);
  Leaf leaf;
  for (std::uint32_t page = 2; page <= pages_.count() && !stop.stop_requested(); ++page) {
    (void)pages_.page(page, pages_.count() - page);
    if (!leaf.load(pages_, page)) continue;
    if (const std::optional<std::int64_t> id = survey(leaf); id && met.insert(page)) {
      found.push_back({*id, page});
      ++tally_.bad_rows;
    }
  }
  std::ranges::stable_sort(found, {}, &Found::first_id);
  std::vector<std::uint32_t> leaves(found.size());
  std::ranges::transform(found, leaves.begin(), &Found::page);
  return leaves;
}

void Messages::salvage(const std::stop_token& stop) {
  PageSet met(pages_);
  bool lacks_end = false;
  Leaf leaf;
  for (const std::uint32_t page : find_leaves(met, lacks_end, stop)) {
    if (stop.stop_requested()) return;
    if (leaf.load(pages_, page)) add_leaf(leaf, &met);
  }
  if (tally_.unlisted_topic) {
    contents_.notices.push_back(
        fmt::format("{} has messages whose topic_id, such as {}, is not in its table `topics`; if that topic was "
                    "deleted on purpose, delete its messages too",
                    pages_.name(), *tally_.unlisted_topic));
  }
  const std::size_t before = contents_.damage.size();
  for (Damage& gap : tally_.gaps) formats::add_damage(contents_, std::move(gap), pages_.name());
  const std::string rows = tally_.last_id ? fmt::format("after row {}", *tally_.last_id) : "before its first row";
  const auto at_end = [&](std::string text) { add_damage(std::move(text), contents_.last_ns, contents_.last_ns); };
  if (pages_.is_unfinished()) {
    at_end(fmt::format("{} ends in a write that was not finished, {}", pages_.name(), rows));
  } else if (pages_.is_torn()) {
    at_end(fmt::format("{} is cut short at byte {}, {}", pages_.name(), pages_.file_bytes(), rows));
  } else if (lacks_end || tally_.ends_badly) {
    at_end(fmt::format("{} is damaged, and may lack messages {}", pages_.name(), rows));
  } else if (tally_.bad_rows > 0 && contents_.damage.size() == before) {
    add_damage(pages_.name() + " has damaged pages, which may have held messages", contents_.first_ns,
               contents_.last_ns);
  }
}

/// With `chains`, each row's is followed.
void Messages::add_leaf(const Leaf& leaf, PageSet* chains) {
  Place place{.page = leaf.number(), .rows = static_cast<std::uint32_t>(leaf.size()), .first_row = skipped_.size()};
  // A transaction that was cut off can leave a row in two leaves.
  const std::int64_t known_id = tally_.last_id.value_or(INT64_MIN);
  std::size_t room = pages_.usable_bytes();
  for (std::size_t i = 0; i < leaf.size(); ++i) {
    const std::optional<Cell> cell = leaf.cell(i);
    const std::optional<Head> head = head_of(cell);
    const bool is_copy = head && chains != nullptr && cell->id <= known_id && head->time_ns <= contents_.last_ns &&
                         static_cast<std::uint64_t>(known_id) - static_cast<std::uint64_t>(cell->id) < leaf.size();
    const bool is_good =
        head && !is_copy && cell->local.size() <= room && (chains == nullptr || read_whole(*cell, scratch_, chains));
    skipped_.push_back(!is_good);
    checked_.push_back(chains != nullptr);
    tally_.ends_badly = !is_good;
    if (!is_good) {
      ++tally_.bad_rows;
      const std::optional<std::int64_t> topic = cell ? cell->integer(topic_column_) : std::nullopt;
      if (topic && !topics_.places.contains(*topic)) tally_.unlisted_topic = topic;
      continue;
    }
    room -= cell->local.size();
    if (cell->has_links) never_blank_.insert(cell->overflow);
    place.earliest_ns = std::min(place.earliest_ns, head->time_ns);
    // rosbag2 numbers its rows without gaps, but people delete rows, so a gap counts only in a file with damage.
    const std::int64_t last_id = tally_.last_id.value_or(0);
    if (chains != nullptr && tally_.bad_rows > 0 && cell->id > last_id && cell->id - 1 > last_id &&
        tally_.gaps.size() <= damage_max) {
      const std::int64_t from_ns = tally_.last_id ? tally_.last_ns : head->time_ns;
      tally_.gaps.push_back(
          damage_between(last_id + 1 == cell->id - 1
                             ? fmt::format("row {} of {} is damaged", last_id + 1, pages_.name())
                             : fmt::format("rows {} to {} of {} are damaged", last_id + 1, cell->id - 1, pages_.name()),
                         from_ns, head->time_ns));
    }
    count(*cell, *head);
  }
  places_.push_back(place);
}

/// A chain's last page has no link that would show that it was wiped, and a message may well end in zeros. They count
/// as damage if they go on into a page that cannot be blank.
bool Messages::read_whole(const Cell& cell, Bytes& buffer, PageSet* met) {
  constexpr std::uint32_t look_ahead = 16;
  const std::optional<std::uint32_t> last = read_row(pages_, cell, cell.size, buffer, met);
  if (!last || *last == 0) return last.has_value();
  for (std::uint32_t number = *last; number <= *last + look_ahead; ++number) {
    const ByteView page = pages_.page(number);
    if (page.empty() || std::ranges::any_of(page, [](std::byte byte) { return byte != std::byte{0}; })) break;
    if (never_blank_.contains(number)) return false;
  }
  return true;
}

void Messages::count(const Cell& cell, const Head& head) {
  const auto [topic, is_new] = topics_.places.try_emplace(head.topic, contents_.channels.size());
  if (is_new) contents_.channels.push_back({.topic = fmt::format("/unknown_topic_{}", head.topic)});
  count_message(contents_, topic->second, head.time_ns, head.data.size, !tally_.last_id);
  std::int64_t& own_last_ns = tally_.last_ns_by_channel.try_emplace(topic->second, head.time_ns).first->second;
  tally_.a_channel_goes_back = tally_.a_channel_goes_back || head.time_ns < own_last_ns;
  tally_.goes_back = tally_.goes_back || (tally_.last_id && head.time_ns < tally_.last_ns);
  tally_.last_ns = own_last_ns = head.time_ns;
  tally_.last_id = cell.id;
  tally_.claimed_bytes += cell.size;
}

void Messages::add_damage(std::string text, std::int64_t from_ns, std::int64_t to_ns) {
  formats::add_damage(contents_, damage_between(std::move(text), from_ns, to_ns), pages_.name());
}

}  // namespace reel::formats::db3
