#include "record/admit/stream_type.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "os/error.hpp"
#include "record/settings.hpp"

namespace reel::record {

std::string_view name_in(const EarlierStreams& earlier, const store::Stream& stream) {
  for (const auto& [name, other] : earlier) {
    if (other.topic == stream.topic && other.type == stream.type && !are_twins(other, stream)) return name;
  }
  return {};
}

std::string_view type_setting(const RecorderOptions& options, os::TopicName channel, std::string_view stream) {
  std::string_view type;
  for (const auto& [key, settings] : options.streams) {
    if (settings.type.empty()) continue;
    // A topic is more exact than a name.
    if (names_topic(settings.topic.empty() ? key : settings.topic, channel) && key != stream) return settings.type;
    if (settings.topic.empty() ? key == stream : names_topic(settings.topic, channel)) type = settings.type;
  }
  return type;
}

TypeChoice choose_type(TypeClues clues, msg::TypeBook& book, const EarlierStreams& earlier) {
  TypeChoice choice{.stream = {.topic = std::string(clues.name.topic),
                               .type = std::string(clues.name.type),
                               .description = std::move(clues.description)}};
  store::Stream& stream = choice.stream;
  const bool is_foreign = msg::MessageType(stream.type, stream.description.encoding).is_foreign();
  const auto take = [&](std::string_view type) {
    if (type == stream.type) return;
    stream.type = type;
    // The type's spelling now tells the encoding, unless that is another program's.
    if (!is_foreign) stream.description.encoding = stream.description.schema = "";
    stream.description.bare_channel = true;
  };

  if (!channel_of(stream).type.empty()) {
    if (!clues.setting.empty() && clues.setting != stream.type) {
      choice.overruled =
          fmt::format("its type setting has no effect, because its topic names the type {}; leave it out",
                      os::printable(stream.type));
    }
  } else if (!clues.setting.empty()) {
    take(clues.setting);
  } else if (stream.type.empty() && !is_foreign) {
    const std::string recognised = book.recognise(clues.first_message);
    const auto before = std::ranges::find_if(earlier, [&](const auto& entry) {
      return !entry.second.topic.empty() && entry.second.topic == stream.topic && channel_of(entry.second).type.empty();
    });
    if (before == earlier.end() || (!recognised.empty() && !before->second.type.empty())) {
      take(recognised);
      choice.notice = book.ambiguity(clues.first_message);
    } else {
      take(before->second.type);
      stream.description.schema = before->second.description.schema;
      if (!recognised.empty()) {
        choice.notice =
            fmt::format("it stays untyped, as it is in the file; `reel cat --types` shows it as {}", recognised);
      }
    }
  }

  choice.type = book.type(stream.type, stream.description, clues.first_message);
  stream.description = choice.type.describe(std::move(stream.description));
  choice.is_open = stream.type.empty() ? book.can_recognise() : choice.type.versions().size() > 1;
  if (choice.notice.empty()) choice.notice = choice.type.notice();
  if (choice.notice.empty() && choice.type.schema() == nullptr && clues.setting == stream.type &&
      !stream.type.empty()) {
    choice.notice = fmt::format(
        "its messages are not decoded, because the type {} is unknown; check its name, and "
        "give the folder of its file with --types",
        os::printable(stream.type));
  }
  return choice;
}

}  // namespace reel::record
