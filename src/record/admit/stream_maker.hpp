#pragma once

#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "record/admit/stream.hpp"
#include "record/admit/stream_type.hpp"
#include "record/health/wishes.hpp"

namespace reel::record {

[[nodiscard]] inline os::TopicName topic_of(const Stream& stream) { return channel_of(stream.stored); }

/// Gives a new stream its name, codec and pose rule, by the settings and by what the file has already.
/// Use from one thread at a time.
class StreamMaker {
 public:
  /// `options`, which were checked, and `earlier` must outlive it.
  StreamMaker(const RecorderOptions& options, store::StreamNames names, const EarlierStreams& earlier);

  struct Request {
    std::optional<ByteView> first;   ///< Its first message. A loss has none.
    const Stream* before = nullptr;  ///< The provisional stream whose place it takes.
    std::string_view name;           ///< What its name is made of, unless the settings give one. Empty: its topic.
    bool store = true;
    bool announced = false;  ///< This and the next are as in Stream.
    std::size_t variant = 0;
  };
  struct Made {
    Stream stream;
    std::vector<std::string> warnings;
  };
  /// `others` are those made so far.
  [[nodiscard]] Made make(TypeChoice choice, const Request& request, const std::deque<Stream>& others);

  /// Whether a stream has taken the settings under `key`.
  [[nodiscard]] bool has_used(std::string_view key) const { return settings_used_.contains(key); }
  /// Whether there is the stream that a `latest` rule calls `name`.
  [[nodiscard]] bool has_leader(std::string_view name) const { return leaders_seen_.contains(name); }
  /// The settings that their streams cannot follow.
  [[nodiscard]] const std::vector<Unmet>& overruled() const { return overruled_; }

 private:
  [[nodiscard]] std::string choose_name(const store::Stream& stream, const Request& request,
                                        const std::deque<Stream>& others);
  [[nodiscard]] StreamOptions gather_settings(Stream& stream);
  [[nodiscard]] bool continue_earlier(Stream& stream, const StreamOptions& settings);
  void find_followers(Stream& stream);
  void choose_class(Stream& stream, const std::string& wanted);
  void overrule(std::string sentence);

  const RecorderOptions& options_;
  store::StreamNames names_;
  const EarlierStreams& earlier_;
  std::map<std::string_view, std::string> refused_names_;  ///< With the reason, which lies in the file.
  std::set<std::string_view> settings_used_;
  std::set<std::string_view> leaders_seen_;
  std::vector<std::string> notes_;  ///< The warnings of the stream being made.
  std::vector<Unmet> overruled_;
};

}  // namespace reel::record
