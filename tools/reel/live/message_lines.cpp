#include "live/message_lines.hpp"

#include <utility>

#include <fmt/format.h>

#include "cat/json_writer.hpp"
#include "cli/console.hpp"
#include "cli/payload.hpp"
#include "os/error.hpp"
#include "os/units.hpp"

namespace reel::cli {
namespace {

constexpr std::size_t hex_bytes_max = 32;

/// In Unix seconds. The time of arrival stands in where the transport does not carry it.
double publish_time(const transport::Sample& sample) {
  if (sample.envelope) return os::to_seconds(os::Duration(sample.envelope->publish_ns));
  return os::wall_now() - os::to_seconds(os::Clock::now() - sample.time + sample.age);
}

ShownPayload show(ByteView payload, bool full) { return show_payload(payload, full ? payload.size() : hex_bytes_max); }

std::string json_line(const transport::Sample& sample, std::string_view from, const msg::Value& fields, bool full) {
  std::string line = "{";
  JsonWriter json(full, line);
  json.key("ts").real(publish_time(sample));
  if (!from.empty()) json.key("from").string(from);
  json.key("topic").string(os::printable(sample.topic)).key("type").string(os::printable(sample.type));
  if (sample.origin) {
    json.key("publisher").string(fmt::format("{:016x}", sample.origin->publisher));
    json.key("sequence").number(std::to_string(sample.origin->sequence));
  } else {
    json.key("publisher").raw("null").key("sequence").raw("null");
  }
  const ShownPayload shown = show(sample.payload, full && !fields);
  json.key("size").number(std::to_string(sample.payload.size())).key(shown.form).string(shown.content);
  if (sample.latched) json.key("latched").raw("true");
  if (fields) json.key("message").structure(fields);
  line += "}\n";
  return line;
}

std::string text_line(const transport::Sample& sample, std::string_view from, const msg::Value& fields, bool full) {
  const std::size_t size = sample.payload.size();
  std::string line =
      fmt::format("{}  {}{}{}  {}{}  {}  ", time_of_day(publish_time(sample)), from, from.empty() ? "" : "  ",
                  os::printable(sample.topic), sample.origin ? fmt::format("#{}", sample.origin->sequence) : "-",
                  sample.latched ? " latched" : "", os::format_size(size));
  if (fields) {
    JsonWriter(full, line).raw(os::printable(sample.type)).raw(": ").structure(fields);
  } else {
    const ShownPayload shown = show(sample.payload, full);
    const bool is_cut = std::string_view(shown.form) == "hex" && shown.content.size() < 2 * size;
    line += fmt::format("{}: {}{}", shown.form, shown.content, is_cut ? "..." : "");
  }
  line += '\n';
  return line;
}

}  // namespace

std::string MessageLines::line(const transport::Sample& sample, std::string_view from) {
  const std::string type = sample.type.empty() ? book_.recognise(sample.payload) : std::string(sample.type);
  transport::Sample typed = sample;
  typed.type = type;
  return (style_.json ? json_line : text_line)(typed, from, decode(sample, type), style_.full);
}

msg::Value MessageLines::decode(const transport::Sample& sample, std::string_view type) {
  static const msg::Description none;
  const msg::Description& description = sample.description != nullptr ? *sample.description : none;
  auto found = known_.find(std::tuple(type, std::string_view(description.type_hash)));
  if (found == known_.end()) {
    if (known_.size() == decoded_types_max) {
      if (std::exchange(is_full_, true)) return {};
      log(LogLevel::warning, fmt::format("only the first {} are decoded; give a narrower pattern",
                                         os::format_count(decoded_types_max, "type")));
      return {};
    }
    found = known_
                .try_emplace({std::string(type), description.type_hash},
                             Known{.type = book_.type(type, description, sample.payload)})
                .first;
  }
  Known& known = found->second;
  const msg::Value fields = known.type.fields(sample.payload);
  if (fields.bytes()) return fields;
  if (const std::string why = known.is_explained ? "" : why_undecoded(known.type, sample.payload); !why.empty()) {
    log(LogLevel::warning, fmt::format("{}: {}", os::printable(sample.topic), why));
    known.is_explained = true;
  }
  return {};
}

std::string MessageLines::why_undecoded(const msg::MessageType& type, ByteView payload) const {
  if (type.name().empty()) return book_.ambiguity(payload);
  if (!type.notice().empty()) return type.notice();
  if (type.schema() == nullptr) {
    return fmt::format(
        "its messages are not decoded, because the type {} is unknown; give the folder of its file with --types",
        os::printable(type.name()));
  }
  const std::string why = msg::Value::misfit(*type.schema(), payload);
  return fmt::format(
      "a message does not fit the type {}{}, so it is shown as bytes; if its publisher has another version of the "
      "type, give that with --types",
      os::printable(type.name()), why.empty() ? why : " (" + why + ')');
}

}  // namespace reel::cli
