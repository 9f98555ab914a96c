#include "store/format/stream_names.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>

#include <fmt/format.h>
#include <xxhash.h>

#include "msg/message_type.hpp"
#include "msg/schema/type_version.hpp"
#include "os/error.hpp"
#include "os/text.hpp"

namespace reel::store {
namespace {

// Not <cctype>, whose answers depend on the locale.
bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_allowed(char c) { return is_digit(c) || (c >= 'A' && c <= 'Z') || (c >= 'a' && c <= 'z') || c == '_'; }
bool continues_utf8(char c) { return (static_cast<unsigned char>(c) & 0xc0U) == 0x80; }

bool is_reserved(const std::string& name) {
  // With the underscore, since a stream called `sqlite` would need the table `sqlite_blob`.
  const std::string family = os::lower_case(name) + '_';
  return family == "_streams_" || family.starts_with("_reel_") || family.starts_with("sqlite_");
}

constexpr std::array<std::string_view, 7> suffixes{
    "", "_blob", "_vec", "_rtree", "_rtree_node", "_rtree_rowid", "_rtree_parent"};

/// Whether `name` is one of the tables of the stream `owner`.
bool is_table_of(std::string_view name, std::string_view owner) {
  return name.starts_with(owner) && std::ranges::find(suffixes, name.substr(owner.size())) != suffixes.end();
}

/// Whether `name` or its tables lie where dimos puts the tag indexes and vector tables of `owner`.
bool is_under(const std::string& name, const std::string& owner) {
  if (!name.starts_with(owner)) return false;
  const std::string rest = name.substr(owner.size()) + '_';
  return rest.starts_with("_tag_") || rest.starts_with("_vec_");
}

bool is_valid(const std::string& name) {
  return !name.empty() && name.size() <= chosen_name_bytes_max && !is_digit(name.front()) &&
         std::ranges::all_of(name, is_allowed);
}

std::string_view last_part(std::string_view dotted) { return dotted.substr(dotted.rfind('.') + 1); }

/// Whether `stream` holds messages of `type`. A class outside dimos's message packages does not say which type it
/// reads, so its own name has to, unless the user has `chosen` the stream.
bool holds(const Stream& stream, std::string_view type, bool chosen) {
  if (!stream.topic.empty() || !stream.type.empty() || stream.codec.ends_with("pickle")) return stream.type == type;
  return !type.empty() && (chosen || last_part(stream.python_class) == last_part(type));
}

}  // namespace

std::string plain_stream_name(std::string_view topic) {
  topic = os::without_slash(topic.substr(0, topic.find('#')));
  std::string name;
  for (const char c : topic) {
    if (!continues_utf8(c)) name += is_allowed(c) ? c : '_';
  }
  if (name.empty()) return "stream";
  if (is_digit(name.front())) return '_' + name;
  return is_reserved(name) ? "stream_" + name : name;
}

std::vector<std::string> tables_of(const std::string& name) {
  std::vector<std::string> tables;
  tables.reserve(suffixes.size());
  for (const std::string_view suffix : suffixes) tables.push_back(os::lower_case(name).append(suffix));
  return tables;
}

StreamNames::StreamNames(std::vector<Stream> streams, const std::vector<std::string>& others, bool replacing)
    : streams_(std::move(streams)), replacing_(replacing) {
  for (const Stream& stream : streams_) taken_.push_back(os::lower_case(stream.name));
  for (const std::string& name : others) taken_.push_back(os::lower_case(name));
}

void StreamNames::reserve(std::string_view name) {
  const std::string wanted(name);
  const auto refuse = [&](const std::string& reason) {
    throw Error(Errc::invalid_argument, fmt::format("a stream cannot be called '{}': {}; choose another name",
                                                    os::printable(name), os::printable(reason)));
  };
  if (!is_valid(wanted)) {
    refuse(fmt::format("a name has up to {} ASCII letters, digits and underscores, and starts with no digit",
                       chosen_name_bytes_max));
  }
  if (is_reserved(wanted)) refuse("SQLite or the recording itself uses that name");
  if (reserved_.contains(wanted)) return;
  if (in_file(wanted) == nullptr) {
    if (const std::string* other = collision(wanted, false)) {
      refuse(fmt::format("its tables would collide with '{}', as SQLite ignores case", *other));
    }
    taken_.push_back(os::lower_case(wanted));
  }
  reserved_.insert(wanted);
}

std::string StreamNames::assign(std::string_view topic, std::string_view type, std::string_view wanted,
                                std::string_view version, std::size_t variant) {
  std::tuple<std::string, std::string, std::size_t> key(topic, type, variant);
  if (const auto known = assigned_.find(key); known != assigned_.end()) return known->second;
  if (!wanted.empty()) reserve(wanted);
  std::string name = choose(topic, type, std::string(wanted), version);
  taken_.push_back(os::lower_case(name));
  given_.insert(name);
  assigned_.emplace(std::move(key), name);
  return name;
}

std::string StreamNames::choose(std::string_view topic, std::string_view type, const std::string& wanted,
                                std::string_view version) const {
  std::string base = wanted.empty() ? plain_stream_name(topic) : wanted;
  const auto is_open = [&](const std::string& name) { return !given_.contains(name) && !reserved_.contains(name); };
  const auto has_version = [&](const Stream& stream) {
    if (replacing_) return true;
    // Only an import makes a stream of another program's encoding, and an LCM message has no version to differ in.
    if (version.empty()) return !msg::MessageType(stream.type, stream.description.encoding).is_foreign();
    const std::string own = msg::type_version(stream.type, stream.description);
    return own.empty() || own == version;
  };
  const Stream* namesake = in_file(base);
  if (!wanted.empty() && !given_.contains(wanted) &&
      (namesake == nullptr || replacing_ || (holds(*namesake, type, true) && has_version(*namesake)))) {
    return wanted;
  }
  for (const Stream& stream : streams_) {
    const bool is_same = !stream.topic.empty() && stream.topic == topic && stream.type == type && has_version(stream);
    if (is_same && is_open(stream.name) && (wanted.empty() || stream.name.starts_with(wanted + '_')))
      return stream.name;
  }
  if (namesake != nullptr && namesake->topic.empty() && is_open(base) && holds(*namesake, type, false)) return base;
  if (collision(base, false) == nullptr) return base;

  const std::string identity = fmt::format("{}#{}", topic, type);
  for (std::uint64_t seed = 0;; ++seed) {
    std::string name =
        fmt::format("{}_{:08x}", base, XXH3_64bits_withSeed(identity.data(), identity.size(), seed) >> 32U);
    if (collision(name, true) == nullptr) return name;
  }
}

const Stream* StreamNames::in_file(std::string_view name) const {
  const auto found = std::ranges::find(streams_, name, &Stream::name);
  return found != streams_.end() ? &*found : nullptr;
}

const std::string* StreamNames::collision(const std::string& name, bool hashed) const {
  const std::string candidate = os::lower_case(name);
  const auto found = std::ranges::find_if(taken_, [&](const std::string& other) {
    // No suffix takes a name out from under `S_tag_`, but no tag is called after a hash either.
    return is_table_of(candidate, other) || is_table_of(other, candidate) ||
           (!hashed && (is_under(candidate, other) || is_under(other, candidate)));
  });
  return found != taken_.end() ? &*found : nullptr;
}

}  // namespace reel::store
