#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "shm/publish/slot_pool.hpp"

namespace reel::shm {

/// The publisher's end of its lane to one consumer. It holds at most `depth` of the pool's slots, whatever the consumer
/// does or writes, which is why a consumer can harm only itself.
class OutLane {
 public:
  /// Grants the consumer a queue, as deep as `rule` asks if memory allows, starting at message `sequence`.
  /// `owed_from` is as in Grant.
  OutLane(TopicFile& file, SlotPool& pool, const Domain& domain, std::uint32_t consumer, std::uint64_t id,
          const Interest& interest, const Rule& rule, std::uint64_t sequence, std::uint64_t owed_from);

  /// Gets an elastic queue the slot for its next message.
  void grow() {
    if (elastic_ && held_count_ == slots_ && open_) grow_now();
  }
  /// Must be called whenever the pool may have grown, so that send() need not allocate.
  void fit_pool() { held_.resize(pool_->size()); }
  /// Hands the consumer a slot, or tells it that it lost the message.
  void send(std::uint32_t slot, std::uint64_t sequence) noexcept;
  /// Takes back the slots that the consumer has finished with.
  void reclaim() noexcept;
  /// Whether waiting could keep the next message from being dropped.
  [[nodiscard]] bool full() noexcept;
  /// Looks whether the consumer is a recorder that may not open `file`. Such a one gets no more memory, and no waiting.
  void check_refusal(std::string_view file) noexcept;
  /// Takes back everything, from a consumer that is gone.
  void dissolve();

  [[nodiscard]] std::uint32_t consumer() const noexcept { return consumer_; }
  [[nodiscard]] std::uint64_t id() const noexcept { return id_; }
  [[nodiscard]] std::uint64_t owed_from() const noexcept { return grant_.owed_from; }
  /// False once the consumer wants no more messages.
  [[nodiscard]] bool open() const noexcept { return open_; }
  void close() noexcept { open_ = false; }
  void ring() const noexcept { bell_->ring(); }

 private:
  void reserve(TopicFile& file, std::uint32_t depth);
  void grow_now();
  [[nodiscard]] bool stock();
  [[nodiscard]] bool has_room() noexcept;
  void let_go(std::uint32_t slot) noexcept;

  SlotPool* pool_;
  const Domain* domain_;
  Lane* shared_;
  os::Doorbell* bell_;
  std::uint32_t consumer_;
  std::uint64_t id_;
  bool queued_;
  bool elastic_;
  bool yields_;  ///< It is a recorder's, whose messages go when another program needs their memory.
  bool open_ = true;
  bool refused_ = false;
  Grant grant_;
  LaneCells cells_;
  std::uint32_t slots_ = 0;  ///< Promised by the pool: `grant_.depth`, or if elastic those held and the next.
  os::Time grow_after_;
  std::uint32_t sent_ = 0;
  std::uint32_t reclaimed_ = 0;
  std::uint32_t in_mailbox_ = 0;
  std::uint32_t held_count_ = 0;
  std::vector<bool> held_;  ///< By slot.
  std::uint64_t drops_ = 0;
};

}  // namespace reel::shm
