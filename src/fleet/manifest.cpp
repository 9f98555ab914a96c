#include "fleet/manifest.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include <endian.h>
#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "os/causes.hpp"
#include "os/error.hpp"
#include "sqlite/sidecars.hpp"
#include "store/files/part_names.hpp"
#include "store/format/totals.hpp"
#include "store/format/world_frame.hpp"
#include "store/read/joined_report.hpp"

namespace reel::fleet {
namespace {

namespace fs = std::filesystem;
using Json = nlohmann::ordered_json;

constexpr int version = 1;

/// Widens `bounds` by the root node of a stream's R-tree, whose boxes hold all its poses. In big-endian order, a node
/// has two bytes of depth, two of count, and for each box an id of eight bytes and six floats.
void add_poses(const sqlite::Database& database, const std::string& stream, std::optional<Bounds>& bounds) {
  constexpr std::size_t header_bytes = 4;
  constexpr std::size_t id_bytes = 8;
  using Box = std::array<std::uint32_t, 6>;
  const std::string nodes = stream + "_rtree_node";
  if (!database.has_table(nodes)) return;
  sqlite::Statement root(database, fmt::format("SELECT data FROM {} WHERE nodeno = 1", sqlite::identifier(nodes)));
  ByteView node = root.next() ? root.blob(0) : ByteView();
  if (node.size() < header_bytes) return;
  int count = std::to_integer<int>(node[2]) * 256 + std::to_integer<int>(node[3]);
  for (node = node.subspan(header_bytes); count > 0 && node.size() >= id_bytes + sizeof(Box); --count) {
    Box box{};
    std::ranges::copy(node.subspan(id_bytes, sizeof box), std::as_writable_bytes(std::span(box)).begin());
    node = node.subspan(id_bytes + sizeof box);
    const auto side = [&](std::size_t i) {
      constexpr double far = std::numeric_limits<float>::max();  // JSON has no infinity.
      return std::clamp<double>(std::bit_cast<float>(be32toh(box[i])), -far, far);
    };
    if (!bounds) bounds = {.min = {side(0), side(2), side(4)}, .max = {side(1), side(3), side(5)}};
    for (std::size_t axis = 0; axis < 3; ++axis) {
      bounds->min[axis] = std::min(bounds->min[axis], side(2 * axis));
      bounds->max[axis] = std::max(bounds->max[axis], side(2 * axis + 1));
    }
  }
}

// The plain fields, listed once for writing and for reading.

void each_stream_field(auto& it, const auto& visit) {
  visit("name", it.name), visit("topic", it.topic), visit("type", it.type), visit("codec", it.codec);
  visit("messages", it.messages), visit("bytes", it.bytes), visit("lost", it.lost), visit("set_aside", it.set_aside);
  visit("causes", it.causes);
}

void each_field(auto& it, const auto& visit) {
  visit("recording", it.facts.recording), visit("part", it.facts.number), visit("host", it.host);
  visit("name", it.name), visit("file", it.file), visit("bytes", it.bytes), visit("sha256", it.sha256);
  visit("start_ts", it.start_ts), visit("end_ts", it.end_ts), visit("duration_s", it.report.duration_s);
  visit("goes_on", it.facts.goes_on), visit("error", it.report.error), visit("lost", it.report.lost);
  visit("lost_unattributed", it.report.lost_unattributed), visit("set_aside", it.report.set_aside);
  visit("loss_exact", it.report.loss_exact), visit("causes", it.report.causes), visit("notes", it.report.meta);
  visit("removed_unsent", it.facts.removed_unsent), visit("notes_removed", it.facts.notes_removed);
}

auto writer(Json& object) {
  return [&object](const char* key, const auto& field) { object[key] = field; };
}

auto reader(const Json& object) {
  return [&object](const char* key, auto& field) { object.at(key).get_to(field); };
}

/// JSON would make null of what is not finite.
double finite(double number) { return std::isfinite(number) ? number : 0; }

}  // namespace

Manifest Manifest::of(const store::FileView& view, const fs::path& file) {
  Manifest it{.name = store::name_of_part(file).value_or(file).filename(), .bytes = sqlite::size_of(file)};
  view.undisturbed([&] {
    it.report = view.report();
    it.facts = {file, view, it.report};
    store::leave_out_repeats(view, it.report);
    for (const StreamReport& stream : it.report.streams) add_poses(view.database(), stream.name, it.bounds);
  });
  if (it.bounds) it.bounds->frame = store::world_frame_of(it.report.events).value_or("world");
  if (const auto host = it.report.meta.find("host"); host != it.report.meta.end()) it.host = host->second;
  const bool has_rows = it.facts.first_ts <= it.facts.last_ts;
  it.start_ts = finite(has_rows ? it.facts.first_ts : it.facts.start_ts);
  it.end_ts = finite(has_rows ? it.facts.last_ts : it.facts.start_ts);
  it.report.duration_s = finite(it.report.duration_s);
  return it;
}

std::string Manifest::json() const {
  Manifest it = *this;
  // A hole in the middle of the part, which a reader of the file derives.
  if (facts.resumed_at) store::add_cause(it.report, nullptr, cause::parts_missing, {.uncounted = 1});
  Json object{{"reel_manifest", version}};
  each_field(it, writer(object));
  object["removed_parts"] = facts.removed.ranges();
  object["streams"] = object["marks"] = Json::array();
  for (const StreamReport& stream : report.streams) each_stream_field(stream, writer(object["streams"].emplace_back()));
  for (const RunEvent& event : report.events) {
    if (event.kind == event_kind::mark) object["marks"].push_back({{"ts", finite(event.ts)}, {"text", event.text}});
  }
  object["bounds"] = bounds ? Json{{"frame", bounds->frame}, {"min", bounds->min}, {"max", bounds->max}} : Json();
  return object.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
}

Manifest Manifest::parse(std::string_view text, const std::string& shown_as) {
  const auto damaged = [&](std::string_view why) {
    return Error(Errc::damaged,
                 os::printable(fmt::format("cannot read the manifest {} ({}); delete it, and offload its part again",
                                           shown_as, why.substr(0, 200))));
  };
  // Copying a value recurses.
  const auto limit_depth = [&](int depth, Json::parse_event_t /*event*/, Json& /*parsed*/) {
    return depth <= 32 ? true : throw damaged("it is nested too deeply");
  };
  try {
    const Json object = Json::parse(text, limit_depth);
    if (object.at("reel_manifest").get<int>() > version) {
      throw Error(Errc::version_mismatch, fmt::format("cannot read the manifest {}: its format is newer; upgrade reel",
                                                      os::printable(shown_as)));
    }
    Manifest it{.report = {.state = State::closed}};
    each_field(it, reader(object));
    if (it.facts.recording.empty() || it.facts.number == 0) throw damaged("it names no part");
    it.facts.name = os::printable(it.file);
    it.facts.removed = store::PartNumbers(object.at("removed_parts").get<store::PartNumbers::Ranges>());
    for (const Json& stream : object.at("streams")) each_stream_field(it.report.streams.emplace_back(), reader(stream));
    for (StreamReport& stream : it.report.streams) stream.count = stream.messages;
    for (const Json& mark : object.at("marks")) {
      it.report.events.push_back({.kind = event_kind::mark, .text = mark.at("text"), .ts = mark.at("ts")});
    }
    if (const Json& box = object.at("bounds"); !box.is_null())
      it.bounds = {box.at("frame"), box.at("min"), box.at("max")};
    return it;
  } catch (const Json::exception& error) {
    throw damaged(error.what());
  }
}

std::optional<fs::path> part_of_manifest(fs::path file) {
  if (file.extension() != ".json") return std::nullopt;
  file.replace_extension(".db");
  return store::has_part_name(file) && store::name_of_part(file) ? std::optional(file) : std::nullopt;
}

}  // namespace reel::fleet
