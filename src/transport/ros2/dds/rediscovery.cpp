#include "transport/ros2/dds/rediscovery.hpp"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <exception>
#include <span>

#include <fmt/format.h>

#include "os/clock.hpp"
#include "os/error.hpp"
#include "os/hash.hpp"
#include "os/text.hpp"
#include "os/wait/thread.hpp"
#include "transport/ros2/dds/catch_up.hpp"
#include "transport/ros2/dds/news.hpp"

namespace reel::transport::dds {
namespace {

/// The last bytes of the GUIDs of a node, and of the writers that announce its publishers and its subscribers.
enum class Builtin : std::uint16_t { node = 0x01c1, publications = 0x03c2, subscriptions = 0x04c2 };

Guid sibling(Guid guid, Builtin which) {
  guid[12] = guid[13] = 0;
  guid[14] = static_cast<std::uint8_t>(static_cast<unsigned>(which) >> 8U);
  guid[15] = static_cast<std::uint8_t>(which);
  return guid;
}

}  // namespace

void Rediscovery::start(dds_entity_t participant) {
  follow(participant, DDS_BUILTIN_TOPIC_DCPSPARTICIPANT, on_nodes, this);
  follow(participant, DDS_BUILTIN_TOPIC_DCPSPUBLICATION, on_writers, this);
  thread_ = os::start_thread("reel-dds-nodes", [this, domain = last_domain()] {
    for (bool more = true; more;) {
      try {
        const std::deque<Guid> writers = next_round();
        for (const Guid& writer : writers) note(writer, ask_to_resend(*domain, writer));
        more = !writers.empty();
      } catch (const std::exception&) {
        missed_();
      }
    }
  });
}

void Rediscovery::stop() {
  {
    const os::Lock lock(mutex_);
    stopped_ = true;
    changed_.notify_all();
  }
  thread_ = {};
}

void Rediscovery::on_nodes(dds_entity_t reader, void* context) noexcept {
  auto& self = *static_cast<Rediscovery*>(context);
  const auto use = [&self](const dds_builtintopic_participant_t& found, const dds_sample_info_t& info) {
    const auto node = std::bit_cast<Guid>(found.key);
    if (info.instance_state != DDS_IST_ALIVE) return self.node_went(node);
    self.expect(sibling(node, Builtin::publications), "a DDS node");
    self.expect(sibling(node, Builtin::subscriptions), {});
  };
  if (!take_all<dds_builtintopic_participant_t>(reader, use)) self.missed_();
}

void Rediscovery::on_writers(dds_entity_t reader, void* context) noexcept {
  auto& self = *static_cast<Rediscovery*>(context);
  const auto use = [&self](const dds_builtintopic_endpoint_t& found, const dds_sample_info_t& info) {
    if (info.instance_state != DDS_IST_ALIVE || !std::string_view(found.topic_name).starts_with("rt/")) return;
    self.expect(std::bit_cast<Guid>(found.key),
                fmt::format("a publisher of '{}'", os::printable(std::string_view(found.topic_name).substr(2))));
  };
  if (!take_all<dds_builtintopic_endpoint_t>(reader, use)) self.missed_();
}

void Rediscovery::node_went(const Guid& node) {
  const os::Lock lock(mutex_);
  std::erase(gone_, node);
  if (gone_.size() == gone_max) gone_.pop_front();
  gone_.push_back(node);
}

void Rediscovery::expect(const Guid& writer, std::string_view who) {
  const os::Lock lock(mutex_);
  if (std::ranges::find(gone_, sibling(writer, Builtin::node)) == gone_.end()) return;
  Debt& debt = debts_[writer];
  debt.who = who;
  debt.fresh = true;
  changed_.notify_all();
}

std::deque<Guid> Rediscovery::next_round() {
  os::Lock lock(mutex_);
  while (!stopped_ && debts_.empty()) lock.wait(changed_);
  const os::Time due = os::Clock::now() + interval;
  while (!stopped_ && lock.wait(changed_, due)) {
  }
  std::deque<Guid> writers;
  if (stopped_) return writers;
  for (auto& [writer, debt] : debts_) {
    writers.push_back(writer);
    debt.fresh = false;
  }
  return writers;
}

void Rediscovery::note(const Guid& writer, bool behind) {
  const os::Lock lock(mutex_);
  Debt& debt = debts_.at(writer);
  const bool changes = behind ? ++debt.asked == patience : !debt.fresh && debt.asked >= patience;
  if (changes && !debt.who.empty()) {
    raise_(Alarm{fmt::format("dds back {:016x}", os::name_hash(os::text_of(std::as_bytes(std::span(writer))))),
                 behind ? debt.who + " is back after a silence, but cannot be heard yet, and nothing counts what "
                                     "it sends; check that the network carries both directions, or restart reel "
                                     "with --on-existing append"
                        : debt.who + " that could not be heard after a silence is heard again, or has gone",
                 !behind});
  }
  if (!behind && !debt.fresh) debts_.erase(writer);
}

}  // namespace reel::transport::dds
