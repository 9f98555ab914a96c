#pragma once

#include <atomic>
#include <cstddef>
#include <list>
#include <string>
#include <utility>

#include "store/format/provenance/descriptions.hpp"
#include "store/format/stream_names.hpp"

namespace reel::record {

/// What a transport has said of a stream since it was made: the QoS of later publishers, or a hash that it lacked.
/// Every revision stays, since the writer may hold it. latest() is thread-safe, and hear() is for one thread at a time.
class Revisions {
 public:
  /// Each restart of a publisher may bring one.
  static constexpr std::size_t count_max = 256;

  /// `first` is the stream as it was made.
  [[nodiscard]] const store::Stream& latest(const store::Stream& first) const noexcept {
    const store::Stream* revised = latest_.load(std::memory_order_acquire);  // Pairs with hear().
    return revised != nullptr ? *revised : first;
  }
  const store::Stream& latest(store::Stream&& first) const = delete;

  void hear(const store::Stream& first, const msg::Description& said) {
    const store::Stream& known = latest(first);
    const bool brings_hash = known.description.type_hash.empty() && !said.type_hash.empty();
    if (!brings_hash && (said.qos == heard_qos_ || all_.size() >= count_max)) return;
    heard_qos_ = said.qos;
    store::Stream next = known;
    store::add_description(next.description, {.type_hash = brings_hash ? said.type_hash : "", .qos = said.qos});
    if (next.description == known.description) return;
    latest_.store(&all_.emplace_back(std::move(next)), std::memory_order_release);  // Pairs with latest().
  }

 private:
  std::string heard_qos_;
  std::list<store::Stream> all_;
  std::atomic<const store::Stream*> latest_{nullptr};
};

}  // namespace reel::record
