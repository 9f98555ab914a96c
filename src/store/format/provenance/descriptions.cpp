#include "store/format/provenance/descriptions.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include <fmt/format.h>

#include "msg/message_type.hpp"
#include "msg/schema/type_version.hpp"
#include "os/text.hpp"

namespace reel::store {
namespace {

using msg::Description;

constexpr std::array<std::pair<std::string_view, std::string Description::*>, 4> texts{
    {{"encoding", &Description::encoding},
     {"schema_language", &Description::schema_language},
     {"type_hash", &Description::type_hash},
     {"qos", &Description::qos}}};
constexpr std::string_view bare_key = "bare_channel";
constexpr std::string_view metadata_prefix = "metadata:";
constexpr std::string_view earlier_prefix = "earlier_schema:";

void add_earlier(Description& description, const std::string& schema) {
  if (schema.empty() || schema == description.schema || std::ranges::count(description.earlier_schemas, schema) > 0)
    return;
  description.earlier_schemas.push_back(schema);
}

/// The items of one of YAML's block lists, without their line ends.
std::vector<std::string_view> items_of(std::string_view list) {
  std::vector<std::string_view> items;
  while (!list.empty()) {
    const std::string_view item = list.substr(0, list.find("\n- "));
    items.push_back(item.substr(0, item.find_last_not_of('\n') + 1));
    list.remove_prefix(std::min(item.size() + 1, list.size()));
  }
  return items;
}

/// Each item as often as the list that has more of it, since each stands for a publisher.
void add_items(std::string& whole, std::string_view later) {
  std::map<std::string_view, std::size_t> unmatched;
  for (const std::string_view item : items_of(whole)) ++unmatched[item];
  std::string added;
  for (const std::string_view item : items_of(later)) {
    std::size_t& left = unmatched[item];
    left > 0 ? void(--left) : void(added.append("\n").append(item));
  }
  if (!added.empty()) whole.append(added, whole.ends_with('\n') ? 1 : 0);
}

/// The newest first.
std::vector<std::string> schemas_of(const sqlite::Database& database, std::int64_t stream) {
  std::vector<std::string> schemas;
  sqlite::Statement rows(database, "SELECT text FROM _reel_schemas WHERE stream = ? ORDER BY run DESC");
  for (rows.with(stream); rows.next();) schemas.emplace_back(rows.text(0));
  return schemas;
}

/// Other programs fail on text that is none, such as a protobuf descriptor.
void run_with_text(const sqlite::Database& database, const char* sql, std::int64_t stream, const auto& key,
                   const std::string& value) {
  const bool is_binary = std::ranges::any_of(value, [](char c) { return static_cast<unsigned char>(c) < '\t'; });
  is_binary ? database.run(sql, stream, key, os::bytes_of(value)) : database.run(sql, stream, key, value);
}

/// `in_runs` are the schemas that `_reel_schemas` has.
std::map<std::string, std::string> entries_of(const Description& description, const std::vector<std::string>& in_runs) {
  std::map<std::string, std::string> entries;
  for (const auto& [key, text] : texts) {
    if (!(description.*text).empty()) entries[std::string(key)] = description.*text;
  }
  if (description.bare_channel) entries[std::string(bare_key)] = "1";
  for (const auto& [key, value] : description.metadata) entries[std::string(metadata_prefix) + key] = value;
  for (const std::string& schema : description.earlier_schemas) {
    if (std::ranges::count(in_runs, schema) > 0) continue;
    entries[fmt::format("{}{:04}", earlier_prefix, &schema - description.earlier_schemas.data())] = schema;
  }
  return entries;
}

}  // namespace

Description read_description(const sqlite::Database& database, std::int64_t stream) {
  const std::vector<std::string> schemas = schemas_of(database, stream);
  Description description{.schema = schemas.empty() ? "" : schemas.front()};
  for (const std::string& schema : schemas) add_earlier(description, schema);
  if (!database.has_table("_reel_descriptions")) return description;
  sqlite::Statement rows(database, "SELECT key, value FROM _reel_descriptions WHERE stream = ? ORDER BY key");
  for (rows.with(stream); rows.next();) {
    const std::string_view key = rows.text(0);
    const std::string value(rows.text(1));
    for (const auto& [name, text] : texts) {
      if (key == name) description.*text = value;
    }
    if (key == bare_key) description.bare_channel = true;
    if (key.starts_with(metadata_prefix)) description.metadata[std::string(key.substr(metadata_prefix.size()))] = value;
    if (key.starts_with(earlier_prefix)) add_earlier(description, value);
  }
  return description;
}

void write_description(const sqlite::Database& database, std::int64_t run, std::int64_t stream, std::string_view type,
                       const Description& description) {
  const Description before = read_description(database, stream);
  Description whole = before;
  add_description(whole, description);
  if (whole.schema != before.schema) {
    run_with_text(database, "INSERT OR REPLACE INTO _reel_schemas (stream, run, text) VALUES (?, ?, ?)", stream, run,
                  whole.schema);
  }
  const std::map<std::string, std::string> entries = entries_of(whole, schemas_of(database, stream));
  if (!database.has_table("_reel_descriptions")) {
    // Most of dimos's recordings have nothing to say but what the spelling of their types does.
    const bool is_spelt = whole.encoding == msg::MessageType(type).encoding();
    if (entries.size() == (is_spelt ? entries.count("encoding") : 0)) return;
    database.execute(
        "CREATE TABLE _reel_descriptions (stream INTEGER NOT NULL, key TEXT NOT NULL, value NOT NULL, "
        "PRIMARY KEY (stream, key)) WITHOUT ROWID");
  }
  database.run("DELETE FROM _reel_descriptions WHERE stream = ?", stream);
  for (const auto& [key, value] : entries)
    run_with_text(database, "INSERT INTO _reel_descriptions VALUES (?, ?, ?)", stream, key, value);
}

void add_description(Description& whole, const Description& later) {
  std::vector<std::string> schemas = later.earlier_schemas;
  schemas.push_back(whole.schema);
  for (std::string& schema : std::exchange(whole.earlier_schemas, {})) schemas.push_back(std::move(schema));
  if (!later.schema.empty() && later.schema != whole.schema) {
    whole.schema = later.schema;
    whole.schema_language = later.schema_language;
  }
  for (const std::string& schema : schemas) add_earlier(whole, schema);

  // Two of YAML's block lists make one. A flow list, such as `[]`, takes no more.
  const bool are_lists = whole.qos.starts_with("- ") && later.qos.starts_with("- ");
  if (are_lists && later.qos.find(whole.qos) == std::string::npos) {
    add_items(whole.qos, later.qos);
  } else if (later.qos.starts_with("- ") || (!later.qos.empty() && !whole.qos.starts_with("- "))) {
    whole.qos = later.qos;
  }
  if (!later.encoding.empty()) whole.encoding = later.encoding;
  if (!later.type_hash.empty()) whole.type_hash = later.type_hash;
  if (whole.schema_language.empty()) whole.schema_language = later.schema_language;
  for (const auto& [key, value] : later.metadata) whole.metadata[key] = value;
  whole.bare_channel = whole.bare_channel || later.bare_channel;
}

void identify(StreamReport& stream, const Description& description) {
  stream.encoding = description.encoding;
  if (stream.encoding.empty()) stream.encoding = msg::MessageType(stream.type).encoding();
  stream.type_version = msg::type_version(stream.type, description);
}

}  // namespace reel::store
