#include <tuple>

#include "transport/lcm/entry.hpp"
#include "transport/lcm/sender.hpp"

namespace reel::transport {
namespace {

class LcmPort final : public Port {
 public:
  LcmPort(lcm::Sender& sender, std::string channel) : sender_(sender), channel_(std::move(channel)) {}

  void send(ByteView message) override { sender_.send(channel_, message); }

 private:
  lcm::Sender& sender_;
  std::string channel_;
};

class LcmSink final : public Sink {
 public:
  explicit LcmSink(const LcmOptions& options) : sender_(options.url) {}

  [[nodiscard]] std::unique_ptr<Port> open(shm::TopicName name, std::size_t /*message_bytes*/,
                                           const msg::Description& /*description*/) override {
    std::string channel = channel_of(name);
    try {
      std::ignore = lcm::frame(0, channel, {});
    } catch (const Error& error) {
      throw UnfitTopic(error);
    }
    return std::make_unique<LcmPort>(sender_, std::move(channel));
  }

  [[nodiscard]] bool has_backpressure() const noexcept override { return false; }

 private:
  lcm::Sender sender_;
};

}  // namespace

std::unique_ptr<Sink> make_lcm_sink(const LcmOptions& options) { return std::make_unique<LcmSink>(options); }

}  // namespace reel::transport
