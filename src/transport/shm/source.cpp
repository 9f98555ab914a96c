#include <algorithm>
#include <optional>

#include "os/wait/futex_watch.hpp"
#include "shm/subscribe/consumer.hpp"
#include "transport/shm/entry.hpp"

namespace reel::transport {
namespace {

Gap gap_of(const Loss& loss, std::optional<os::Time> time) {
  const bool numbered = loss.count > 0 && loss.publisher != 0;
  const auto first = numbered ? std::optional(Origin{loss.publisher, loss.first_sequence}) : std::nullopt;
  return {loss.topic, loss.type, loss.cause, loss.count, first, time};
}

class ShmSource final : public Source {
 public:
  explicit ShmSource(shm::Interest interest)
      : watch_(os::FutexWatch::make(os::wait_path())),
        consumer_(std::move(interest), shm::Yields::yes, [this](const shm::TopicFile& file, std::uint64_t sequence) {
          starts_.push_back({file.topic(), file.type(), {file.publisher(), sequence}});
        }) {}

  Event poll() override {
    current_ = {};  // Gives the slot back first, for a publisher that waits for room.
    current_ = consumer_.poll();
    if (const auto* message = std::get_if<Message>(&current_)) {
      // A latched message reaches us when we subscribe, however old it is.
      const os::Time time = std::max(message->publish_time(), consumer_.since());
      return Sample{.topic = message->topic(),
                    .type = message->type(),
                    .payload = message->data(),
                    .time = time,
                    .origin = Origin{message->publisher(), message->sequence()},
                    .latched = message->latched(),
                    .age = time - message->publish_time()};
    }
    if (const auto* loss = std::get_if<Loss>(&current_)) return gap_of(*loss, std::nullopt);
    if (const auto* yielded = std::get_if<shm::Yielded>(&current_)) {
      const std::optional<os::Time>& since = yielded->since;
      return gap_of(yielded->loss, since ? std::optional(std::max(*since, consumer_.since())) : std::nullopt);
    }
    if (const auto* trouble = std::get_if<shm::Trouble>(&current_)) {
      if (!trouble->lasting.empty()) return Alarm{trouble->lasting, trouble->error.what(), trouble->warning};
      return Notice{trouble->error.what(), !trouble->warning};
    }
    return {};
  }

  bool prepare_wait() override {
    return watch_->prepare(consumer_.bell(), [this] { return consumer_.ready(); });
  }
  [[nodiscard]] int fd() const noexcept override { return watch_->fd(); }
  [[nodiscard]] bool numbers_strictly() const noexcept override { return true; }
  [[nodiscard]] std::vector<Start> starts() const override { return starts_; }
  void close() override { consumer_.close(); }

 private:
  std::unique_ptr<os::FutexWatch> watch_;
  std::vector<Start> starts_;
  shm::Consumer consumer_;
  shm::Event current_;
};

}  // namespace

std::unique_ptr<Source> make_shm_source(shm::Interest interest) {
  return std::make_unique<ShmSource>(std::move(interest));
}

}  // namespace reel::transport
