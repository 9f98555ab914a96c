#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>

#include "reel/subscriber.hpp"
#include "shm/files/topic_file.hpp"

namespace reel::shm {

/// Something about a publisher that the consumer's owner must be told.
struct Trouble {
  Error error;
  bool warning = false;  ///< Messages still arrive.
  /// If set, the file of a publisher that cannot be heard. A warning with the same name ends that.
  std::string lasting;
};

/// Messages that a consumer which yields had to give up, some time after they were published.
struct Yielded {
  Loss loss;
  std::optional<os::Time> since;  ///< No earlier than this.
};

/// What a consumer hands out next. The empty state means nothing, for now.
using Event = std::variant<std::monostate, Message, Loss, Trouble, Yielded>;

/// A consumer's end of its lane from one publisher. It accounts for every sequence number, as a message or a loss.
/// Borrowed messages keep it, and so the registration, alive. All but give_back() is for the consumer's thread.
class Inlet : public std::enable_shared_from_this<Inlet> {
 public:
  /// `file` has been claimed. `resume_at` is where the same publisher's previous file left off, if it had one.
  Inlet(TopicFile file, std::shared_ptr<const Registration> registration, Delivery delivery,
        std::optional<std::uint64_t> resume_at);

  /// Whether take() has something. For a `latest` consumer it also replaces an untaken message with a newer one.
  [[nodiscard]] bool poll();
  /// When the next message was published. Losses and troubles come before everything.
  [[nodiscard]] std::int64_t next_time_ns() const noexcept {
    return trouble_ || !next_ || owes_loss() ? 0 : next_->header.publish_ns;
  }
  [[nodiscard]] Event take();
  /// Whether take() would give a message.
  [[nodiscard]] bool has_message() const noexcept { return next_ && !trouble_; }
  /// Drops the next message of a `latest` consumer, because another publisher of the topic has a newer one.
  void skip() noexcept;

  /// Looks whether the publisher has gone. Noticing a death, rather than an exit, takes a system call.
  void check_publisher(bool also_death) noexcept;
  /// Whether the publisher is in the middle of a message, as it would stay if it had been killed there.
  [[nodiscard]] bool mid_message() const noexcept;
  /// Takes only what has been published by now.
  void cut_off() noexcept;
  /// After a poll() that found nothing: whether nothing more will come.
  [[nodiscard]] bool finished() const noexcept;
  /// Before the first poll(): no message with a lower number will come.
  [[nodiscard]] std::uint64_t earliest_sequence() const noexcept;
  /// The sequence number that would come next, if the publisher has ever sent us one.
  [[nodiscard]] std::optional<std::uint64_t> expected() const noexcept { return expected_; }

  /// Once finished: says that the file's name is no longer needed. Sequentially consistent: see TopicFile::reap().
  void let_name_go() const noexcept { lane_.opened_by.store(registration_->id()); }

  [[nodiscard]] const TopicFile& file() const noexcept { return file_; }
  /// Returns a borrowed slot to the publisher. Thread-safe.
  void give_back(std::uint32_t slot) noexcept;

 private:
  struct Next {
    SlotHeader header;
    ByteView payload;
    Bytes copy;  ///< The payload of a latched message, which is copied and not borrowed.
  };

  [[nodiscard]] bool owes_loss() const noexcept { return missing_until_ > expected_.value_or(missing_until_); }
  void poll_unattached();
  [[nodiscard]] bool has_lane() const noexcept;
  void attach();
  void copy_latched();
  void poll_queue();
  void poll_mailbox();
  std::optional<Next> read_slot(std::uint32_t block);
  void accept(std::uint32_t block);
  void fail(std::string_view how);
  [[nodiscard]] bool pin(std::uint32_t slot) noexcept;
  void send_back(std::uint32_t slot) noexcept;
  Event take_loss();
  [[nodiscard]] Loss loss(const char* cause, std::uint64_t count) const;

  TopicFile file_;
  std::shared_ptr<const Registration> registration_;
  Lane& lane_;
  bool queued_;
  bool resumed_;
  std::optional<Grant> grant_;
  LaneCells cells_;
  bool needs_pins_ = false;          ///< Others may take the memory of its messages.
  std::uint64_t yielded_until_ = 0;  ///< Every message whose memory was found taken has a lower number.
  std::int64_t last_time_ns_;
  std::uint32_t taken_ = 0;
  std::atomic<std::uint32_t> given_back_{0};

  std::optional<std::uint64_t> expected_;
  std::uint64_t missing_until_ = 0;  ///< Every number from `expected_` up to this one is lost.
  std::optional<std::uint64_t> end_;
  std::optional<Next> next_;
  std::optional<Trouble> trouble_;
  std::uint64_t latched_seen_ = 0;
  bool told_of_borrow_limit_ = false;
  bool told_of_starving_ = false;
  bool died_mid_message_ = false;
  bool broken_ = false;
  bool owes_unknown_loss_ = false;
};

}  // namespace reel::shm
