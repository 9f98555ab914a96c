#pragma once

#include <cstdint>
#include <deque>
#include <future>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "async/pool.hpp"
#include "record/admit/catalog.hpp"
#include "record/write/part_writer.hpp"

namespace reel::record {

/// Makes a recording of messages that arrived long ago, with the names, codecs and poses that a recorder would have
/// given them. Built-in codecs run on a pool, and one batch is committed while the next fills. Use from one thread, on
/// which it also calls all user code. Failures throw Error.
class Importer {
 public:
  struct Posing {
    std::optional<std::string> world_frame;  ///< What `auto` stands for, if that is known ahead.
    bool is_final = true;  ///< False if the poses will be replaced, so that nothing is to be said of them.
  };

  /// Of `options` it heeds `output`, which is new, `types`, `tf`, `streams`, `compact`, `meta` and `on_log`. `start_ts`
  /// is when the first message arrived.
  Importer(RecorderOptions options, double start_ts, const Posing& posing);

  /// `first` is the stream's first message, if it has one. The stream is in the file even if it gets none.
  [[nodiscard]] const Stream& add_stream(shm::TopicName name, std::optional<ByteView> first,
                                         const Catalog::Given& given);

  struct Message {
    ByteView payload;
    double reception_ts = 0;
    os::Duration elapsed{0};  ///< Since the first message.
    std::optional<Envelope> envelope;
    bool latched = false;
    std::uint64_t writer = 0;  ///< Of a latched one, as in store::Item.
    bool repeat = false;
  };
  void add(const Stream& stream, const Message& message);
  /// The arrival number of the next message.
  [[nodiscard]] std::uint64_t arrivals() const { return arrivals_; }

  /// The settings that have had no effect.
  [[nodiscard]] std::vector<Unmet> unmet() { return catalog_.unmet(); }
  /// With what the input's ledger says.
  Report close(std::span<const store::NewLoss> losses, std::vector<RunEvent> events);

 private:
  struct Batch {
    std::deque<Entry> entries;
    std::vector<PoseResolver::Placement> placements;
    std::vector<const store::Stream*> streams;
    std::size_t bytes = 0;
    double duration_s = 0;
  };

  void add_entry(const Stream& stream, const Message& message);
  void hand_over();
  void commit(const Batch& batch);

  RecorderOptions options_;
  Log log_;
  Log silence_{nullptr};
  Catalog catalog_;
  PoseResolver pose_resolver_;
  Arena arena_;
  Batch filling_;
  std::uint64_t arrivals_ = 0;
  double duration_s_ = 0;
  PartWriter part_;  ///< The other thread's until `committing_` is ready.
  std::future<void> committing_;
  std::vector<std::future<void>> encodings_;  ///< Of the entries in `filling_`, each of which is its task's until then.
  async::Pool encoders_{"reel-encoder", 0};   // Last: its tasks use the entries and their streams.
};

}  // namespace reel::record
