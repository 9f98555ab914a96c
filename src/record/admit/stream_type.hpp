#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "msg/schema/type_book.hpp"
#include "os/text.hpp"
#include "reel/recorder_options.hpp"
#include "store/format/stream_names.hpp"

namespace reel::record {

/// What the messages of `stream` are sent on, which names no type if a setting or a fingerprint gave it.
[[nodiscard]] inline os::TopicName channel_of(const store::Stream& stream) {
  return {stream.topic, stream.description.bare_channel ? std::string_view() : stream.type};
}

/// Whether they are `/a` and `/a#T`, which stay two streams although both have the type T.
[[nodiscard]] inline bool are_twins(const store::Stream& one, const store::Stream& other) {
  return one.topic == other.topic && one.type == other.type && channel_of(one).type != channel_of(other).type;
}

/// The streams of a file that is appended to, by name.
using EarlierStreams = std::map<std::string, store::Stream, std::less<>>;

/// The name of the one with the channel and the type of `stream`. Empty if there is none.
[[nodiscard]] std::string_view name_in(const EarlierStreams& earlier, const store::Stream& stream);

struct TypeChoice {
  store::Stream stream;  ///< With its topic, type and description.
  msg::MessageType type;
  std::string notice;     ///< For people, without the stream's name.
  std::string overruled;  ///< Likewise, if the setting has no effect.
  bool is_open = false;   ///< A message may yet tell the type, or which of its releases it is.
};

/// What a new stream's type may be told by.
struct TypeClues {
  os::TopicName name;
  msg::Description description;
  ByteView first_message;
  std::string_view setting;  ///< As type_setting() gives it.
};

/// The `type` among the settings of a channel, whose stream is to be called `stream`. Empty if they have none.
[[nodiscard]] std::string_view type_setting(const RecorderOptions& options, os::TopicName channel,
                                            std::string_view stream);

/// The type is the one that the channel names, else the setting, else the one that `book` recognises, else the one that
/// the channel has among the `earlier` streams of the file.
[[nodiscard]] TypeChoice choose_type(TypeClues clues, msg::TypeBook& book, const EarlierStreams& earlier);

}  // namespace reel::record
