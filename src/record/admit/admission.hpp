#pragma once

#include <map>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "async/pool.hpp"
#include "os/wait/mutex.hpp"
#include "record/admit/catalog.hpp"
#include "record/queue/handover.hpp"
#include "transport/source.hpp"

namespace reel::record {

/// Admits messages and losses: charges, copies and numbers them, and has them encoded. Thread-safe; it never waits.
class AdmissionControl {
 public:
  /// The references must outlive it.
  AdmissionControl(const RecorderOptions& options, Catalog& catalog, Handover& handover, Log& log);

  /// What must be free of the memory budget for a payload of this size.
  [[nodiscard]] static std::size_t charge(std::size_t payload_bytes) noexcept {
    return payload_bytes + entry_overhead_bytes;
  }

  /// Made on first sight. Null once there are `streams_max`.
  [[nodiscard]] const Stream* stream_of(const transport::Sample& sample);
  /// For the embedder, who keeps a message that is refused. Throws Error if it would be one stream too many.
  [[nodiscard]] Admission append(const transport::Sample& sample);
  /// For a source, whose message is either accepted or entered as lost. False if there is no room for that yet.
  [[nodiscard]] bool receive(const transport::Sample& sample);
  /// `time` dates a gap that has no time of its own: it is how far the source has got through its backlog, and any
  /// later than now if it has none.
  [[nodiscard]] bool receive(const transport::Gap& gap, os::Time time);
  void receive(const transport::Alarm& alarm);
  /// The sources' alarms that are not over.
  [[nodiscard]] std::vector<std::string> alarms() const;

  /// Tells running codecs that their result is no longer wanted, and skips waiting codecs and pose functions.
  void stop_encoders() noexcept { encoders_stop_.request_stop(); }

 private:
  [[nodiscard]] Admission hear(const Stream& stream, const transport::Sample& sample, Producer producer);
  [[nodiscard]] Admission admit(const Stream& stream, const transport::Sample& sample, Producer producer);
  [[nodiscard]] bool lose(Entry loss);
  [[nodiscard]] bool push_for_function(const std::shared_ptr<Entry>& entry, const pose::Function& function,
                                       Producer producer);
  void post_encoding(const std::shared_ptr<Entry>& entry, std::shared_ptr<const FunctionResult> function = {});
  void encode_in_pool(Entry& entry, std::shared_ptr<const FunctionResult> function);
  /// Tells the file and the log where a stretch of lesser compression begins and ends.
  void count_effort(const Stream& stream, codec::Effort effort);

  Catalog& catalog_;
  Handover& handover_;
  Log& log_;
  bool stops_on_loss_;
  Arena arena_;
  std::stop_source encoders_stop_;
  /// Makes numbering a message and queueing it for its pose function one step. Never held across user code.
  os::Mutex function_order_;
  mutable os::Mutex alarms_mutex_;
  std::map<std::string, std::string> alarms_ REEL_GUARDED_BY(alarms_mutex_);  ///< Their texts, by key.
  // Last: their tasks use all that is above them.
  async::Pool pool_;
  std::optional<async::Pool> function_thread_;  ///< One thread, so calls keep their order. Only if there is a function.
};

}  // namespace reel::record
