#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <stdexcept>
#include <string>

#include <fmt/format.h>

#include "shm/helpers.hpp"

namespace reel::test {

inline const PublisherOptions patterned{.message_bytes_max = 2048};

/// The payload of message `sequence`. Neighbours differ in size and in every byte, so a mixture of two shows.
inline Bytes pattern(std::uint64_t sequence) { return counted(sequence, 8 + sequence * 701 % 2041); }

/// A subscriber of topic "a" that throws unless each message is whole and in order. If it is queued, every sequence
/// number must also come exactly once, as a message or in a loss.
class Audit {
 public:
  enum class Start { before_publishers, any_time };

  explicit Audit(SubscriberOptions options, Start start = Start::before_publishers)
      : exact_(options.delivery == Delivery::queued), start_(start), subscriber_({"a"}, watching(std::move(options))) {}
  Audit(const Audit&) = delete;
  Audit& operator=(const Audit&) = delete;

  std::optional<Message> receive(std::chrono::nanoseconds timeout) {
    auto message = subscriber_.receive(timeout);
    if (!message) return message;
    check_whole(*message);
    account(message->publisher(), message->sequence(), 1);
    ++received;
    return message;
  }
  void drain() {
    while (receive(0s)) {
    }
  }

  static void check_whole(const Message& message) {
    if (text(message.data()) == text(pattern(message.sequence()))) return;
    throw std::runtime_error(fmt::format("message {} is torn", message.sequence()));
  }

  std::map<std::uint64_t, std::uint64_t> next;  ///< By publisher: the first number not yet accounted for.
  std::map<std::string, std::uint64_t> lost;    ///< By cause.
  std::uint64_t received = 0;

 private:
  SubscriberOptions watching(SubscriberOptions options) {
    options.on_loss = [this](const Loss& loss) {
      lost[loss.cause] += loss.count;
      if (loss.count > 0) account(loss.publisher, loss.first_sequence, loss.count);
    };
    return options;
  }

  void account(std::uint64_t publisher, std::uint64_t first, std::uint64_t count) {
    std::uint64_t& expected = next.try_emplace(publisher, start_ == Start::any_time ? first : 0).first->second;
    if (exact_ ? first != expected : first < expected) {
      throw std::runtime_error(fmt::format("number {} came in place of {}", first, expected));
    }
    expected = first + count;
  }

  bool exact_;
  Start start_;
  Subscriber subscriber_;
};

}  // namespace reel::test
