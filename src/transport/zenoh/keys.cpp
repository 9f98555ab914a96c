#include "transport/zenoh/keys.hpp"

#include <algorithm>
#include <array>
#include <cctype>
#include <utility>

#include "os/text.hpp"

namespace reel::transport {
namespace {

constexpr std::string_view dimos_prefix = "dimos/";
constexpr auto none = std::string_view::npos;
/// A glob's own signs, and the two others that a key cannot hold.
constexpr std::string_view not_literal = "*?[]\\$#";
/// In a key expression `$*` is any text without a slash, and `**` any number of whole chunks.
constexpr std::array<std::string_view, 2> any_type{"$*.$*", "$*/msg/$*"};
constexpr std::string_view ros2_folder = "/msg/";

bool is_dotted_name(std::string_view chunk) {
  bool word_start = true;
  for (const unsigned char c : chunk) {
    const bool legal = std::isalpha(c) != 0 || c == '_' || (!word_start && (std::isdigit(c) != 0 || c == '.'));
    if (!legal) return false;
    word_start = c == '.';
  }
  return !word_start && chunk.find('.') != none;
}

/// `pkg/msg/Type`. The capital, which ROS 2 demands, keeps a topic such as `/chat/msg/last` whole.
bool is_ros2_name(std::string_view text) {
  const std::size_t folder = text.find(ros2_folder);
  if (folder == none || text.find('.') != none) return false;
  const std::string_view type = text.substr(folder + ros2_folder.size());
  return is_dotted_name(std::string(text.substr(0, folder)).append(".").append(type)) && type[0] >= 'A' &&
         type[0] <= 'Z';
}

bool is_type_name(std::string_view text) { return is_dotted_name(text) || is_ros2_name(text); }

/// Covers the names that `glob` matches. Its `*` crosses slashes, so only the text around all wildcards narrows it.
std::vector<std::string> names_matching(std::string_view glob) {
  const std::size_t first = glob.find_first_of(not_literal);
  if (first == none) return {std::string(glob)};
  const std::string head(glob.substr(0, first));
  const std::string tail(glob.substr(glob.find_last_of(not_literal) + 1));
  if (tail.empty()) return {head + "$*/**"};
  std::vector<std::string> names{head + "$*" + tail, head + "$*/**/$*" + tail};
  // The wildcard may stand for nothing before a topic's leading slash.
  if (head.empty() && tail.starts_with('/')) names.push_back(tail.substr(1));
  return names;
}

/// Covers the topics that a pattern matches, without their leading slash.
std::vector<std::string> topics_matching(std::string_view pattern) {
  auto [glob, type] = shm::split_channel(os::without_slash(pattern));
  // The `#` might be one of a set of characters, and no separator.
  if (glob.find('[') != none && type.find(']') != none) glob = glob.substr(0, glob.find('[') + 1);
  std::vector<std::string> names = names_matching(glob);
  // No key has an empty chunk, so such a name matches nothing.
  std::erase_if(names, [](const std::string& name) {
    return name.empty() || name.starts_with('/') || name.ends_with('/') || name.find("//") != none;
  });
  return names;
}

/// The patterns that admit topics. A key expression cannot say "all but".
std::vector<std::string_view> admitting(const shm::Interest& wanted) {
  std::vector<std::string_view> patterns;
  std::vector<std::string_view> seen;
  for (const shm::Rule& rule : wanted.rules) {
    if (rule.only_sizes) continue;
    // Only the first rule with a pattern can decide.
    if (rule.queue_messages > 0 && std::ranges::count(seen, rule.pattern) == 0) patterns.emplace_back(rule.pattern);
    seen.emplace_back(rule.pattern);
  }
  return patterns;
}

void add_expressions(std::string_view pattern, std::vector<std::string>& expressions) {
  const bool plain_start = !pattern.starts_with('/') && pattern.find_first_of(not_literal) != 0;
  const bool outside = plain_start && !pattern.starts_with(dimos_prefix);
  const std::string_view type = shm::split_channel(pattern).type;
  const bool one_type = is_type_name(type);

  for (const std::string& name : topics_matching(pattern)) {
    const auto add = [&](std::string_view suffix) {
      expressions.push_back(std::string(dimos_prefix).append(name).append(suffix));
      if (outside) expressions.push_back(std::string(name).append(suffix));
    };
    add(one_type ? std::string("/").append(type) : "");
    if (one_type || name.ends_with("**")) continue;
    for (const std::string_view any : any_type) add(std::string("/").append(any));
  }
}

}  // namespace

ZenohTopic topic_of_key(std::string_view key) {
  if (key.starts_with(dimos_prefix)) key.remove_prefix(dimos_prefix.size() - 1);
  std::size_t slash = key.rfind('/');
  if (const std::size_t folder = key.rfind(ros2_folder); folder != none && folder > 0) {
    const std::size_t package = key.rfind('/', folder - 1);
    if (package != none && package > 0 && is_ros2_name(key.substr(package + 1))) slash = package;
  }
  if (slash == none || slash == 0 || !is_type_name(key.substr(slash + 1))) return {std::string(key), ""};
  return {std::string(key.substr(0, slash)), std::string(key.substr(slash + 1))};
}

std::string key_of_topic(shm::TopicName name) {
  std::string key(name.topic.starts_with('/') ? dimos_prefix.substr(0, dimos_prefix.size() - 1) : "");
  std::string type(name.type);
  // In its short spelling, a ROS 2 type could not be told from the end of the topic.
  if (std::ranges::count(type, '/') == 1) type.replace(type.find('/'), 1, ros2_folder);
  return key.append(name.topic).append(type.empty() ? "" : "/").append(type);
}

std::vector<std::string> key_expressions(const shm::Interest& wanted) {
  std::vector<std::string> expressions;
  for (const std::string_view pattern : admitting(wanted)) add_expressions(pattern, expressions);
  return expressions;
}

std::vector<std::string> topic_expressions(const shm::Interest& wanted) {
  std::vector<std::string> expressions;
  for (const std::string_view pattern : admitting(wanted)) {
    for (std::string& name : topics_matching(pattern)) expressions.push_back(std::move(name));
  }
  return expressions;
}

}  // namespace reel::transport
