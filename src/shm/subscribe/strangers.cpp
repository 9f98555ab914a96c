#include "shm/subscribe/strangers.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "os/error.hpp"
#include "os/text.hpp"
#include "shm/files/topic_file.hpp"

namespace reel::shm {
namespace {

/// Listing the kernel's locks holds up everybody who takes one, for a moment.
constexpr auto between_looks = 5 * os::tick;

bool is_glob(const Rule& rule) { return rule.pattern.find_first_of("*?[\\") != std::string::npos; }
bool includes(const Rule& rule) { return rule.queue_messages > 0 && !rule.only_sizes; }

/// Whether the consumer may want the file's topic, which is filled in if it can be known.
bool identify(Strangers::Stranger& stranger, const Interest& interest) {
  if (const std::optional<std::string> channel = TopicFile::channel_in(stranger.file)) {
    const TopicName name = split_channel(*channel);
    stranger.topic = name.topic;
    stranger.type = name.type;
    return interest.match(name) != nullptr && interest.accepts_type(name.type);
  }
  // The name has only the topic's hash, which a pattern that spells the topic out gives away.
  for (const Rule& rule : interest.rules) {
    const std::string bare(os::without_slash(split_channel(rule.pattern).topic));
    for (const std::string& topic : {bare, '/' + bare}) {
      if (stranger.file.starts_with(TopicFile::prefix_of(topic))) stranger.topic = topic;
    }
  }
  const bool known = !stranger.topic.empty();
  if (known && interest.match({stranger.topic, {}}) != nullptr) return true;
  return std::ranges::any_of(interest.rules, [&](const Rule& rule) {
    if (!includes(rule)) return false;
    if (!known) return is_glob(rule);
    const TopicName name = split_channel(rule.pattern);
    return !name.type.empty() && (is_glob(rule) || os::without_slash(name.topic) == os::without_slash(stranger.topic));
  });
}

}  // namespace

Strangers::Strangers(Folder folder) : folder_(std::move(folder)) {
  try {
    for (std::string& name : folder_.foreign_leftovers(TopicFile::prefix)) leftovers_.insert(std::move(name));
  } catch (const Error&) {
    return;  // Joining comes next, and explains what is wrong with the folder.
  }
}

std::optional<Strangers::Stranger> Strangers::meet(const std::string& file, uid_t owner, const Interest& interest) {
  Stranger stranger{.file = file};
  if (leftovers_.contains(file) || !identify(stranger, interest)) return std::nullopt;
  const std::string who = stranger.topic.empty() ? fmt::format("the publisher behind {}", os::printable(file))
                                                 : fmt::format("a publisher of '{}'", os::printable(stranger.topic));
  stranger.text = who + " that could not be heard has ended, or can be heard now";
  present_[file] = stranger;
  stranger.text = fmt::format(
      "{} cannot be heard, because its file in {} belongs to another user ({}); run both as one user, or share the "
      "domain with REEL_SHM_MODE on both sides (660 within a group, else 666)",
      who, folder_.path().string(), owner == 0 ? "root" : fmt::format("uid {}", owner));
  return stranger;
}

std::vector<Strangers::Stranger> Strangers::departed(os::Time now) {
  std::vector<Stranger> gone;
  if (present_.empty() || now < next_look_) return gone;
  next_look_ = now + between_looks;
  const std::vector<std::string> ended = folder_.foreign_leftovers(TopicFile::prefix);
  std::erase_if(present_, [&](const auto& entry) {
    if (std::ranges::count(ended, entry.first) == 0 && folder_.foreign_owner(entry.first)) return false;
    gone.push_back(entry.second);
    return true;
  });
  return gone;
}

}  // namespace reel::shm
