#include <algorithm>
#include <map>

#include "reel/publisher.hpp"
#include "transport/shm/entry.hpp"

namespace reel::transport {
namespace {

class ShmPort final : public Port {
 public:
  ShmPort(std::string channel, std::size_t message_bytes)
      : channel_(std::move(channel)),
        slot_bytes_(message_bytes),
        publisher_(channel_, {.message_bytes_max = slot_bytes_}) {}

  [[nodiscard]] bool wait_for_room(os::Duration timeout) override { return publisher_.wait_for_room(timeout); }

  void send(ByteView message) override {
    if (message.size() > slot_bytes_) {
      // Each publisher has queues of its own, so doubling keeps them few. What the old one has queued outlives it.
      slot_bytes_ = std::max(message.size(), 2 * slot_bytes_);
      publisher_ = Publisher(channel_, {.message_bytes_max = slot_bytes_});
    }
    publisher_.publish(message);
  }

 private:
  std::string channel_;
  std::size_t slot_bytes_;
  Publisher publisher_;
};

class ShmSink final : public Sink {
 public:
  [[nodiscard]] std::unique_ptr<Port> open(shm::TopicName name, std::size_t message_bytes,
                                           const msg::Description& /*description*/) override {
    // Changing a topic's publisher with each change of type would make a new queue each time, and so escape both
    // wait_for_room() and the subscribers' bounds.
    const bool is_first = types_.try_emplace(std::string(name.topic), name.type).first->second == name.type;
    const std::string topic = is_first ? std::string(name.topic) : channel_of(name);
    try {
      shm::check_name("topic", topic);
      if (!name.type.empty()) shm::check_name("type", name.type);
    } catch (const Error& error) {
      throw UnfitTopic(error);
    }
    try {
      return std::make_unique<ShmPort>(topic + '#' + std::string(name.type), message_bytes);
    } catch (const Error& error) {
      if (error.code() == Errc::type_mismatch) throw UnfitTopic(error);
      throw;
    }
  }

 private:
  std::map<std::string, std::string> types_;
};

}  // namespace

std::unique_ptr<Sink> make_shm_sink() { return std::make_unique<ShmSink>(); }

}  // namespace reel::transport
