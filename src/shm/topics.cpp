#include "reel/topics.hpp"

#include <algorithm>
#include <map>
#include <thread>

#include "shm/files/topic_file.hpp"

namespace reel {
namespace shm {
namespace {

struct Counters {
  std::string topic;
  std::string type;
  std::uint64_t published = 0;
  std::uint64_t drops = 0;
  os::Time read_at;
};

// Relaxed throughout: the counters are only displayed.
Counters read_counters(const Domain& domain, const TopicFile& file) {
  Counters counters{file.topic(), file.type(), file.header().done.load(std::memory_order_relaxed), 0, os::Clock::now()};
  for (std::uint32_t consumer = 0; consumer < consumers_max; ++consumer) {
    const Lane& lane = file.header().lanes[consumer];
    const std::uint64_t owner = lane.owner.load(std::memory_order_relaxed);
    if (owner != 0 && domain.consumer_lives(consumer, owner))
      counters.drops += lane.drops.load(std::memory_order_relaxed);
  }
  return counters;
}

/// By publisher, of those that live.
std::map<std::uint64_t, Counters> read_publishers(const Domain& domain,
                                                  const std::function<void(const Error&)>& on_unreadable) {
  std::map<std::uint64_t, Counters> publishers;
  for (const std::string& name : domain.folder().list(TopicFile::prefix)) {
    if (domain.folder().is_foreign_leftover(name)) continue;
    try {
      const std::optional<TopicFile> file = TopicFile::open(domain.folder(), name);
      if (file && file->lives()) publishers[file->publisher()] = read_counters(domain, *file);
    } catch (const Error& error) {
      if (!on_unreadable) throw;
      on_unreadable(error);
    }
  }
  return publishers;
}

/// From the domain, not from the lanes, because a publisher makes a lane only when it next publishes.
std::vector<Interest> read_interests(const Domain& domain) {
  std::vector<Interest> interests;
  for (std::uint32_t consumer = 0; consumer < consumers_max; ++consumer) {
    const std::uint64_t id = domain.consumer_id(consumer);
    if (id == 0 || (id & closed_bit) != 0) continue;
    if (std::optional<Interest> interest = domain.interest(consumer, id)) interests.push_back(std::move(*interest));
  }
  return interests;
}

}  // namespace
}  // namespace shm

std::vector<TopicStatus> list_topics(std::chrono::nanoseconds window,
                                     const std::function<void(const Error&)>& on_unreadable) {
  const shm::Folder folder = shm::Folder::from_environment();
  const os::Time start = os::Clock::now();
  // It is no member of the domain in between, so that being killed there leaves nothing behind.
  const auto before = shm::read_publishers(*shm::Domain::join(folder), [](const Error& /*met again below*/) {});
  if (!before.empty()) std::this_thread::sleep_for(window);
  const std::shared_ptr<shm::Domain> domain = shm::Domain::join(folder);

  std::map<std::pair<std::string, std::string>, TopicStatus> topics;
  for (const auto& [publisher, now] : shm::read_publishers(*domain, on_unreadable)) {
    TopicStatus& status = topics.try_emplace({now.topic, now.type}, TopicStatus{now.topic, now.type}).first->second;
    ++status.publishers;
    status.drops += now.drops;
    const shm::Counters then = before.contains(publisher) ? before.at(publisher) : shm::Counters{.read_at = start};
    if (now.published > then.published && !before.empty())
      status.rate_hz +=
          static_cast<double>(now.published - then.published) / os::to_seconds(now.read_at - then.read_at);
  }

  const std::vector<shm::Interest> interests = shm::read_interests(*domain);
  std::vector<TopicStatus> sorted;
  for (auto& entry : topics) {
    TopicStatus& status = sorted.emplace_back(std::move(entry.second));
    status.subscribers = static_cast<std::size_t>(std::ranges::count_if(interests, [&](const shm::Interest& interest) {
      return interest.match({status.topic, status.type}) != nullptr && interest.accepts_type(status.type);
    }));
  }
  return sorted;
}

}  // namespace reel
