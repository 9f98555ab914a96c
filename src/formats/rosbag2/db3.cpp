// Every version of rosbag2's schema has `topics` and `messages`. The second added the QoS, the third the tables
// `schema` and `metadata`, and the fourth the hashes and `message_definitions`. What is there is read, whatever the
// version.

#include <functional>
#include <map>
#include <optional>
#include <utility>

#include <fmt/format.h>

#include "formats/counting.hpp"
#include "formats/rosbag2/bag.hpp"
#include "formats/rosbag2/bag_metadata.hpp"
#include "formats/rosbag2/messages.hpp"
#include "formats/rosbag2/qos.hpp"
#include "os/error.hpp"
#include "os/text.hpp"
#include "os/units.hpp"

namespace reel::formats {
namespace {

using db3::Tables;

bool has_bag_tables(const Tables& tables) {
  return tables.contains("topics") && tables.at("topics").has("serialization_format") && tables.contains("messages") &&
         db3::holds_messages(tables.at("messages"));
}

class Db3Log final : public Log {
 public:
  Db3Log(const std::filesystem::path& path, const std::stop_token& stop) : pages_(path), tables_(read_tables(pages_)) {
    if (!has_bag_tables(tables_)) {
      throw Error(Errc::damaged, pages_.name() +
                                     " lacks rosbag2's tables `topics` and `messages`; if it is a bag, copy it again, "
                                     "together with any -wal file");
    }
    db3::Topics topics = read_topics();
    const bool has_topics = topics.is_whole;
    const bool has_definitions = read_definitions();
    read_notes();
    messages_.emplace(pages_, contents_, tables_, std::move(topics), stop);
    const auto lacks = [&](const char* what) {
      const std::string text = fmt::format("the {} of {} are damaged", what, pages_.name());
      add_damage(contents_, damage_between(text, contents_.first_ns, contents_.last_ns), pages_.name());
    };
    if (!has_topics) lacks("topics");
    if (!has_definitions) lacks("definitions");
  }

  [[nodiscard]] const Contents& contents() const override { return contents_; }
  [[nodiscard]] std::unique_ptr<Walk> walk(std::stop_token stop) override { return messages_->walk(std::move(stop)); }

 private:
  bool visit(const std::string& table, const std::vector<std::string_view>& columns,
             const std::function<void(std::int64_t, db3::TextRow)>& take) {
    return !tables_.contains(table) || visit_texts(pages_, tables_.at(table), columns, take);
  }

  db3::Topics read_topics() {
    db3::Topics topics;
    const auto take = [&](std::int64_t row_id, db3::TextRow row) {
      // A primary key is stored as the row's id, but a table that was copied by SQL or pandas has none.
      const std::int64_t id = os::parse_integer<std::int64_t>(row[5]).value_or(row_id);
      if (contents_.channels.size() == channels_max) {
        throw Error(Errc::limit_exceeded, fmt::format("{} has more than {} topics; split it with `ros2 bag convert`",
                                                      pages_.name(), channels_max));
      }
      if (!topics.places.try_emplace(id, contents_.channels.size()).second) return;
      contents_.channels.push_back({.topic = std::string(row[0]),
                                    .type = std::string(row[1]),
                                    .description = {.encoding = std::string(row[2]),
                                                    .type_hash = std::string(row[4]),
                                                    .qos = std::string(row[3])},
                                    .latched = is_transient_local(row[3])});
    };
    topics.is_whole =
        visit("topics", {"name", "type", "serialization_format", "offered_qos_profiles", "type_description_hash", "id"},
              take);
    return topics;
  }

  bool read_definitions() {
    struct Definition {
      std::string language;
      std::string text;
      std::string hash;
    };
    std::multimap<std::string, Definition> definitions;
    const bool is_whole =
        visit("message_definitions", {"topic_type", "encoding", "encoded_message_definition", "type_description_hash"},
              [&](std::int64_t /*id*/, db3::TextRow row) {
                // That is what rosbag2 enters for a type whose files it did not find.
                if (row[1] == "unknown" || row[1].empty()) return;
                definitions.emplace(row[0], Definition{std::string(row[1]), std::string(row[2]), std::string(row[3])});
              });
    std::size_t bytes = 0;
    for (Channel& channel : contents_.channels) {
      // A service's events have the service's definition, under its name.
      constexpr std::string_view event = "_Event";
      std::string name = channel.type;
      if (!definitions.contains(name) && name.ends_with(event)) name.resize(name.size() - event.size());
      msg::Description& description = channel.description;
      const Definition* chosen = nullptr;
      for (auto [at, end] = definitions.equal_range(name); at != end; ++at) {
        if (chosen == nullptr || at->second.hash == description.type_hash) chosen = &at->second;
      }
      if (chosen == nullptr) continue;
      bytes += chosen->text.size() + chosen->language.size() + chosen->hash.size();
      if (bytes > db3::description_bytes_max) {
        throw Error(Errc::limit_exceeded,
                    fmt::format("the topics of {} have more than {} of definitions; split it with `ros2 bag convert`",
                                pages_.name(), os::format_size(db3::description_bytes_max)));
      }
      description.schema = chosen->text;
      description.schema_language = chosen->language;
      if (description.type_hash.empty()) description.type_hash = chosen->hash;
    }
    return is_whole;
  }

  void read_notes() {
    visit("schema", {"ros_distro"}, [&](std::int64_t /*id*/, db3::TextRow row) {
      if (!row[0].empty()) contents_.notes["ros_distro"] = row[0];
    });
    visit("metadata", {"metadata"}, [&](std::int64_t /*id*/, db3::TextRow row) {
      for (auto& [key, value] : parse_bag_metadata(row[0]).notes) contents_.notes[key] = std::move(value);
    });
  }

  db3::Pages pages_;
  Tables tables_;
  Contents contents_;
  std::optional<db3::Messages> messages_;
};

}  // namespace

bool is_db3(const std::filesystem::path& path) {
  if (!sqlite::is_database(path)) return false;
  try {
    // Before its first checkpoint a database has its tables only in the WAL, near the start.
    for (const std::uint64_t wal_bytes : {std::uint64_t{0}, 2 * os::mib}) {
      db3::Pages pages(path, wal_bytes);
      const Tables tables = read_tables(pages);
      if (!tables.empty()) return has_bag_tables(tables);
    }
  } catch (const Error&) {
    return path.extension() == ".db3";
  }
  return path.extension() == ".db3";  // So that the error speaks of a bag.
}

std::unique_ptr<Log> open_db3(const std::filesystem::path& path, const std::stop_token& stop) {
  auto log = std::make_unique<Db3Log>(path, stop);
  refuse_compressed_messages(*log, path, stop);
  return log;
}

}  // namespace reel::formats
