// Not through Json, which builds a tree and takes several times as long for each of a million rows.

#include "cat/json_line.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include <fmt/format.h>

#include "cli/payload.hpp"
#include "os/error.hpp"
#include "os/text.hpp"

namespace reel::cli {
namespace {

constexpr std::size_t shown_elements = 8;
constexpr std::size_t shown_bytes = 32;
constexpr std::size_t short_text_max = 4096;

class Line {
 public:
  Line(bool full, std::string& out) : full_(full), out_(out) {}

  void write(const CatEntry& entry) {
    const Row& row = entry.row;
    out_ += '{';
    key("stream").string(row.stream).key("topic").string(row.topic).key("type").string(row.type);
    if (row.arrival) key("arrival").number(std::to_string(*row.arrival));
    key("ts").real(row.ts).key("reception_ts").real(row.reception_ts);
    if (const std::optional<Pose>& pose = row.pose) {
      key("pose").out_ += '{';
      key("x").real(pose->x).key("y").real(pose->y).key("z").real(pose->z);
      key("qx").real(pose->qx).key("qy").real(pose->qy).key("qz").real(pose->qz).key("qw").real(pose->qw).out_ += '}';
    }
    if (row.repeat) key("repeat").out_ += "true";
    if (!row.set_aside.empty()) key("set_aside").string(row.set_aside);
    if (!entry.problem.empty()) key("error").string(entry.problem);
    if (!entry.file.empty()) key("file").string(entry.file);
    if (entry.value) {
      key("message").structure(entry.value);
    } else if (row.is_number) {
      key("message").number(os::text_of(entry.message));
    } else {
      opaque(entry.message);
    }
    out_ += "}\n";
  }

 private:
  void separate() {
    if (out_.back() != '{' && out_.back() != '[') out_ += ',';
  }

  /// `name` is an identifier.
  Line& key(std::string_view name) {
    separate();
    out_.append(1, '"').append(name).append("\":");
    return *this;
  }

  /// Tabs and line ends stay what they are. Other control characters and invalid UTF-8 read as \xNN.
  Line& string(std::string_view text) {
    constexpr std::string_view kept = "\t\n\r";
    out_ += '"';
    while (!text.empty()) {
      const std::size_t plain = std::min(text.find_first_of(kept), text.size());
      for (const char c : os::printable(text.substr(0, plain))) out_.append(c == '"' || c == '\\' ? 1 : 0, '\\') += c;
      if (plain < text.size()) out_.append(1, '\\') += "tnr"[kept.find(text[plain])];
      text.remove_prefix(std::min(plain + 1, text.size()));
    }
    out_ += '"';
    return *this;
  }

  /// JSON has no NaN and no infinity. These words are what JavaScript's and Python's conversions take.
  Line& number(std::string_view text) {
    if (text.ends_with("nan")) return string("NaN");
    if (text.ends_with("inf")) return string(text.starts_with('-') ? "-Infinity" : "Infinity");
    out_ += text;
    return *this;
  }

  Line& real(double value) { return number(fmt::format("{}", value)); }

  void opaque(ByteView payload) {
    key("size").number(std::to_string(payload.size()));
    const ShownPayload shown = show_payload(payload, full_ ? payload.size() : shown_bytes);
    const bool as_text = std::string_view(shown.form) == "text";
    key(shown.form)
        .string(as_text ? os::text_of(payload).substr(0, full_ ? payload.size() : short_text_max) : shown.content);
  }

  void structure(const msg::Value& value) {
    out_ += '{';
    value.each_field([&](const msg::Field& field, const msg::Value& member) {
      if (field.length_slot) return;  // The array shows it.
      key(field.name);
      field.dimensions.empty() ? element(field, member) : array(field, member, value);
    });
    out_ += '}';
  }

  void element(const msg::Field& field, const msg::Value& value) {
    if (field.kind == msg::Kind::structure) return structure(value);
    is_text(field) ? string(string_text(field, value)) : number(number_text(field, value));
  }

  void array(const msg::Field& field, msg::Value rest, const msg::Value& owner) {
    if (!full_ && rest.size() > short_array_max) {
      out_ += '{';
      key("length").number(std::to_string(rest.size())).key("first").rows(field, rest, std::array{shown_elements});
      out_ += '}';
      return;
    }
    std::vector<std::size_t> sizes;
    sizes.reserve(field.dimensions.size());
    for (const msg::Dimension& dimension : field.dimensions) {
      sizes.push_back(dimension.length ? owner[dimension.text].integer().value_or(0) : dimension.size);
    }
    // Any number of empty rows takes no byte of a message. A sequence has its size nowhere else.
    if (rest.size() == 0 || sizes.size() == 1) sizes = {rest.size()};
    rows(field, rest, sizes);
  }

  void rows(const msg::Field& field, msg::Value& rest, std::span<const std::size_t> sizes) {
    out_ += '[';
    for (std::size_t i = 0; i < sizes.front(); ++i) {
      separate();
      sizes.size() > 1 ? rows(field, rest, sizes.subspan(1)) : element(field, rest.pop_front());
    }
    out_ += ']';
  }

  bool full_;
  std::string& out_;
};

}  // namespace

void append_json_line(const CatEntry& entry, bool full, std::string& out) { Line(full, out).write(entry); }

}  // namespace reel::cli
