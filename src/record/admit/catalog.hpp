#pragma once

#include <cstddef>
#include <deque>
#include <map>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "msg/schema/type_book.hpp"
#include "os/wait/mutex.hpp"
#include "record/admit/stream.hpp"
#include "record/admit/stream_maker.hpp"
#include "record/health/wishes.hpp"
#include "record/log.hpp"
#include "shm/interest.hpp"
#include "store/write/existing_file.hpp"

namespace reel::record {

/// Far above any robot, and below where SQLite's schema, at six tables a stream, makes opening the file slow.
inline constexpr std::size_t streams_max = 1024;

/// Of the Unmet that says that no tf was heard.
inline constexpr const char* tf_settings_key = "tf settings";

/// Gives each topic its stream. Thread-safe; streams live as long as the catalog.
class Catalog {
 public:
  /// `options`, which were checked, and `log` must outlive it. Nothing is logged yet.
  Catalog(const RecorderOptions& options, msg::TypeBook types, store::ExistingFile earlier, Log& log);

  struct Found {
    const Stream* stream = nullptr;    ///< Null once there are `streams_max`.
    const Stream* replaced = nullptr;  ///< The provisional stream whose place it has taken in this call.
  };
  /// The stream, made on first sight with a codec that suits `payload`. A loss has none. If the transport has `said`
  /// something of the topic, the stream keeps that, and each version of the type has a stream of its own.
  [[nodiscard]] Found find(shm::TopicName name, std::optional<ByteView> payload,
                           const msg::Description* said = nullptr);
  /// What a file that is imported says of one of its streams.
  struct Given {
    std::string name;  ///< Unique in that file, where one topic and type may have several definitions.
    msg::Description description;
    bool store = true;  ///< As in StreamOptions.
  };
  /// A further stream, whatever there is of its topic. Null once there are `streams_max`.
  [[nodiscard]] const Stream* add(shm::TopicName name, std::optional<ByteView> payload, const Given& given);
  enum class Moment { start, close };
  /// The declared streams that the file can have by now. At the close that is all of them.
  [[nodiscard]] std::vector<const store::Stream*> declare(Moment moment);
  struct Roll {
    std::vector<const Stream*> streams;     ///< None is provisional.
    std::map<std::string, double> awaited;  ///< The keys and rates of streams that are expected and have not appeared.
  };
  [[nodiscard]] Roll roll();
  /// The settings that have had no effect so far. That their stream has not appeared usually means a typo.
  [[nodiscard]] std::vector<Unmet> unmet();
  /// Points out the streams that were far below their rate.
  void review(os::Duration listened);

 private:
  /// The topic, the type, and the hash that came with them.
  using Key = std::tuple<std::string_view, std::string_view, std::string_view>;

  [[nodiscard]] const Stream* known(shm::TopicName name, std::string_view hash) const REEL_REQUIRES(mutex_);
  /// The streams of a channel, one for each version of its type.
  [[nodiscard]] std::set<const Stream*> variants(shm::TopicName name) const REEL_REQUIRES(mutex_);
  void enter(const Stream& stream, std::string_view hash) REEL_REQUIRES(mutex_);
  /// May read files of definitions, so the callers do not hold `mutex_`, which every message needs.
  [[nodiscard]] TypeChoice type_of(shm::TopicName name, std::optional<ByteView> payload, const Given& given);
  void announce(const Stream& stream, const std::vector<std::string>& notes);
  [[nodiscard]] bool has_appeared(const std::string& key, const StreamOptions& settings) const REEL_REQUIRES(mutex_);

  const RecorderOptions& options_;
  Log& log_;
  os::Mutex types_mutex_;
  msg::TypeBook types_ REEL_GUARDED_BY(types_mutex_);
  const EarlierStreams earlier_;
  os::Mutex mutex_;
  StreamMaker maker_ REEL_GUARDED_BY(mutex_);
  std::deque<Stream> streams_ REEL_GUARDED_BY(mutex_);
  std::set<std::string> hashes_ REEL_GUARDED_BY(mutex_);
  /// Views into `streams_` and `hashes_`. A stream is here twice if only some of its publishers tell the hash.
  std::map<Key, const Stream*> by_topic_ REEL_GUARDED_BY(mutex_);
};

}  // namespace reel::record
