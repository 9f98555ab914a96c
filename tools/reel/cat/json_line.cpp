#include "cat/json_line.hpp"

#include <optional>
#include <string_view>

#include "cat/json_writer.hpp"
#include "cli/payload.hpp"
#include "os/text.hpp"

namespace reel::cli {
namespace {

constexpr std::size_t shown_bytes = 32;
constexpr std::size_t short_text_max = 4096;

void write_opaque(JsonWriter& json, ByteView payload, bool full) {
  json.key("size").number(std::to_string(payload.size()));
  const ShownPayload shown = show_payload(payload, full ? payload.size() : shown_bytes);
  const bool as_text = std::string_view(shown.form) == "text";
  json.key(shown.form)
      .string(as_text ? os::text_of(payload).substr(0, full ? payload.size() : short_text_max) : shown.content);
}

}  // namespace

void append_json_line(const CatEntry& entry, bool full, std::string& out) {
  const Row& row = entry.row;
  JsonWriter json(full, out);
  out += '{';
  json.key("stream").string(row.stream).key("topic").string(row.topic).key("type").string(row.type);
  if (row.arrival) json.key("arrival").number(std::to_string(*row.arrival));
  json.key("ts").real(row.ts).key("reception_ts").real(row.reception_ts);
  if (const std::optional<Pose>& pose = row.pose) {
    json.key("pose").raw("{").key("x").real(pose->x).key("y").real(pose->y).key("z").real(pose->z);
    json.key("qx").real(pose->qx).key("qy").real(pose->qy).key("qz").real(pose->qz).key("qw").real(pose->qw).raw("}");
  }
  if (row.repeat) json.key("repeat").raw("true");
  if (!row.set_aside.empty()) json.key("set_aside").string(row.set_aside);
  if (!entry.problem.empty()) json.key("error").string(entry.problem);
  if (!entry.file.empty()) json.key("file").string(entry.file);
  if (entry.value) {
    json.key("message").structure(entry.value);
  } else if (row.is_number) {
    json.key("message").number(os::text_of(entry.message));
  } else {
    write_opaque(json, entry.message, full);
  }
  out += "}\n";
}

}  // namespace reel::cli
