#include "store/edit/assembler.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "os/error.hpp"
#include "os/units.hpp"
#include "sqlite/vfs/write_shims.hpp"
#include "store/format/provenance/descriptions.hpp"
#include "store/format/schema.hpp"
#include "store/format/stream_names.hpp"
#include "store/format/totals.hpp"
#include "store/read/joined_report.hpp"

namespace reel::store {
namespace {

constexpr const char* count_causes = R"(
DELETE FROM _reel_causes;
INSERT INTO _reel_causes (stream, cause, lost, uncounted, set_aside)
  SELECT stream, cause, sum(lost), sum(uncounted), sum(set_aside) FROM (
    SELECT stream, cause, coalesce(count, 0) AS lost, count IS NULL AS uncounted, 0 AS set_aside FROM _reel_losses
    UNION ALL SELECT stream, cause, 0, 0, 1 FROM _reel_set_aside)
  GROUP BY stream, cause;
)";

}  // namespace

Assembler::Assembler(const AtomicOutput& output)
    : vfs_("", sqlite::write_exclusively(output.path())),
      database_(output.path(), {.access = sqlite::Access::create, .vfs = vfs_.name(), .shown_as = output.output()}) {
  database_.execute(
      fmt::format("PRAGMA page_size = {}; PRAGMA journal_mode = OFF; PRAGMA locking_mode = EXCLUSIVE; "
                  "PRAGMA secure_delete = OFF; BEGIN",
                  page_bytes));
  create_schema(database_);
  inserter_.emplace(database_);
}

std::string Assembler::free_name(const std::string& wanted) {
  const std::string plain = plain_stream_name(wanted);
  for (int copy = 1;; ++copy) {
    std::string name = copy == 1 ? plain : fmt::format("{}_{}", plain, copy);
    const std::vector<std::string> tables = tables_of(name);
    if (std::ranges::any_of(tables, [&](const std::string& table) { return tables_.contains(table); })) continue;
    tables_.insert(tables.begin(), tables.end());
    return name;
  }
}

std::vector<std::string> Assembler::add_streams(PartSet& part_set, std::string_view shown_as,
                                                const SelectionFilter& filter,
                                                const std::map<std::size_t, Recoding>& recodings) {
  std::vector<std::string> notices;
  std::deque<Stream> fresh;
  std::vector<const Stream*> streams;
  for (std::size_t next = 0; const PartSetStream& stream : part_set.streams()) {
    const auto recoding = recodings.find(next++);
    if (target_of_.contains(&stream) || !filter.takes(stream.label())) continue;
    const StreamReport& about = stream.about;
    const std::string shown = fmt::format("{} of {}", os::printable(about.name), shown_as);
    if (stream.has_embeddings) notices.push_back(fmt::format("the embeddings of {} are not carried over", shown));
    const auto same = std::ranges::find_if(targets_, [&](const Target& target) {
      return target.python_class == stream.python_class && is_same_stream(target.source, about);
    });
    if (same != targets_.end()) {
      target_of_[&stream] = &*same;
      if (same->source.topic.empty()) same->source.topic = about.topic;
      if (same->source.type_version.empty()) same->source.type_version = about.type_version;
      add_description(same->description, stream.description);
      continue;
    }
    const std::string name = free_name(about.name);
    if (name != about.name) {
      notices.push_back(
          fmt::format("{} is now called {}, because a stream of another topic, type, definition or codec has its name",
                      shown, name));
    }
    // Without a class, its row in `_streams` is the one that it had, if any.
    Stream& made = fresh.emplace_back(Stream{.name = name, .codec = about.codec});
    const bool is_recoded = recoding != recodings.end();
    if (is_recoded) {
      made.codec = recoding->second.codec;
      made.python_class = recoding->second.python_class;
    }
    database_.run(
        "INSERT INTO _reel_streams (name, topic, type, codec, python_class, expected_rate_hz) "
        "VALUES (?, '', ?, ?, ?, ?)",
        name, about.type, made.codec, is_recoded ? made.python_class : stream.python_class, about.expected_rate_hz);
    target_of_[&stream] = &targets_.emplace_back(Target{.id = sqlite3_last_insert_rowid(database_.get()),
                                                        .totals = {name},
                                                        .source = about,
                                                        .description = stream.description,
                                                        .python_class = stream.python_class,
                                                        .message_size = MessageSizer(made.codec)});
    if (!stream.config.empty() && !is_recoded) database_.run("INSERT INTO _streams VALUES (?, ?)", name, stream.config);
    streams.push_back(&made);
  }
  fit_cache(database_, targets_.size(), 16 * os::mib);
  create_stream_tables(database_, streams);
  for (const std::size_t place : latched_places(part_set)) {
    if (const std::optional<std::int64_t> id = id_of(part_set, place)) mark_latched(database_, *id);
  }
  return notices;
}

std::optional<std::int64_t> Assembler::id_of(const PartSet& part_set, std::size_t place) const {
  const auto found = target_of_.find(&part_set.streams()[place]);
  return found != target_of_.end() ? std::optional(found->second->id) : std::nullopt;
}

void Assembler::add(const PartSet& part_set, const Item& item, Row row, std::optional<ByteView> recoded) {
  Target& target = *target_of_.at(&part_set.streams()[item.key.stream]);
  // A row keeps the checksums that it has, so that damage is not made to look sound.
  Original original = item.cursor->original();
  if (recoded) {
    row.payload = *recoded;
    original.checksum = checksum(original.ts, row.payload);
  }
  if (item.repeat && holds(target, original)) return;
  if (item.starts_message) ++messages_;
  const NewRow copy{.arrival = messages_ - 1,
                    .ts = original.ts,
                    .reception_ts = row.reception_ts,
                    .payload = row.payload,
                    .checksum = original.checksum,
                    .set_aside_cause = row.set_aside,
                    .copy_of = item.cursor};
  if (item.starts_message) inserter_->add_envelope(copy, target.id);
  if (item.key.set_aside) return inserter_->set_aside(copy, target.id);
  if (!target.tables) target.tables = inserter_->open(target.totals.name, RowInserter::Ids::given);
  inserter_->insert(*target.tables, std::array{&copy}, static_cast<std::int64_t>(target.totals.count) + 1);
  const std::uint64_t bytes = item.cursor->is_scalar() ? 0 : row.payload.size();
  if (!row.pose) ++target.unposed;
  add_row(target.totals, original.ts, bytes, item.starts_message, bytes > 0 ? target.message_size(row.payload) : 0);
  if (item.repeat) mark_repeat(database_, copy.arrival, {target.id, bytes, original});
  restamper_.note(copy.arrival, original.ts, item.repeat);
}

bool Assembler::holds(const Target& target, const Original& original) const {
  const std::string sql =
      fmt::format("SELECT 1 FROM {} WHERE ts = ? AND reel_checksum = ?", sqlite::identifier(target.totals.name));
  return sqlite::Statement(database_, sql).with(original.ts, original.checksum).next();
}

void Assembler::finish() {
  // No row says whether it should have had a pose. But in a stream that lacks any, those without one are they.
  sqlite::Statement update(database_,
                           "UPDATE _reel_streams SET topic = ?, poses_missing = min(poses_missing, ?) WHERE id = ?");
  for (const Target& target : targets_) {
    update.run(target.source.topic, target.unposed, target.id);
    inserter_->count(target.id, target.totals, static_cast<std::int64_t>(target.totals.count));
    // The runs that were copied have brought their schemas, of which the newest stays that.
    msg::Description description = target.description;
    add_description(description, read_description(database_, target.id));
    write_description(database_, database_.last_id("_reel_runs"), target.id, target.source.type, description);
  }
  inserter_->count_envelopes();
  restamper_.write(database_);
  database_.execute(count_causes);
  database_.execute("COMMIT");
}

}  // namespace reel::store
