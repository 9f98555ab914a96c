#include "store/edit/pose_rewriter.hpp"

#include <string_view>

#include <fmt/format.h>

#include "store/format/checksum.hpp"
#include "store/format/tags.hpp"

namespace reel::store {
namespace {

constexpr const char* set_pose =
    "pose_x = ?, pose_y = ?, pose_z = ?, pose_qx = ?, pose_qy = ?, pose_qz = ?, pose_qw = ?";

/// SQLite stores the NaNs of a row without a pose as NULL.
template <typename... Rest>
void write(sqlite::Statement& update, const std::optional<Pose>& pose, std::string_view tags, const Rest&... rest) {
  const PoseColumns p = columns_of(pose);
  update.run(p[0], p[1], p[2], p[3], p[4], p[5], p[6], pose_checksum(p, tags), rest...);
}

}  // namespace

PoseRewriter::PoseRewriter(const AtomicOutput& output)
    : database_(output.path(), {.access = sqlite::Access::write, .shown_as = output.output()}) {
  // Publishing syncs the file.
  database_.execute(
      "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA secure_delete = OFF; PRAGMA cache_size = -16384; "
      "PRAGMA temp_store = FILE; BEGIN");
}

void PoseRewriter::set_row(const std::string& stream, std::int64_t id, const std::optional<Pose>& pose) {
  auto found = tables_.find(stream);
  if (found == tables_.end()) {
    const std::string rows = sqlite::identifier(stream);
    const std::string boxes = sqlite::identifier(stream + "_rtree");
    found = tables_
                .emplace(stream,
                         Tables{{database_, fmt::format("SELECT tags, pose_x FROM {} WHERE id = ?", rows)},
                                {database_,
                                 fmt::format("UPDATE {} SET {}, reel_pose_checksum = ? WHERE id = ?", rows, set_pose)},
                                {database_, fmt::format("DELETE FROM {} WHERE id = ?", boxes)},
                                {database_, fmt::format("INSERT INTO {} VALUES (?1, ?2, ?2, ?3, ?3, ?4, ?4)", boxes)}})
                .first;
  }
  Tables& tables = found->second;
  if (!tables.tags.with(id).next()) return;
  const std::string tags(tables.tags.text(0));
  const bool had_pose = !tables.tags.is_null(1);
  tables.tags.reset();
  if (!had_pose && !pose) return;
  write(tables.update, pose, tags, id);
  if (had_pose) tables.remove_box.run(id);
  if (pose) tables.add_box.run(id, pose->x, pose->y, pose->z);
}

void PoseRewriter::set_aside_message(std::int64_t arrival, const std::optional<Pose>& pose, bool missing) {
  sqlite::Statement time(database_, "SELECT reception_ts FROM _reel_set_aside WHERE arrival = ?");
  if (!time.with(arrival).next()) return;
  const TagsText tags(time.real(0));
  time.reset();
  sqlite::Statement update(
      database_,
      fmt::format("UPDATE _reel_set_aside SET {}, pose_checksum = ?, pose_missing = ? WHERE arrival = ?", set_pose));
  write(update, pose, tags.view(), std::int64_t{missing}, arrival);
}

void PoseRewriter::set_poses_missing(const std::string& stream, std::uint64_t count) {
  database_.run("UPDATE _reel_streams SET poses_missing = ? WHERE name = ?", count, stream);
}

void PoseRewriter::drop_events(const char* kind) {
  database_.run("DELETE FROM _reel_events WHERE kind = ?", std::string_view(kind));
}

void PoseRewriter::add_event(const RunEvent& event) {
  database_.run(
      "INSERT INTO _reel_events (id, run, arrival, ts, kind, value, text) "
      "SELECT (SELECT min(id) - 1 FROM _reel_events), id, 0, start_ts, ?, ?, ? FROM _reel_runs ORDER BY id LIMIT 1",
      event.kind, event.value, event.text);
}

void PoseRewriter::commit() { database_.execute("COMMIT"); }

}  // namespace reel::store
