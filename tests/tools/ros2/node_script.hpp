// What fastdds_node and cyclone_node have in common. They stand in for ROS 2 nodes, and use nothing of reel's.
//
// A node obeys each argument, then each line of its input, and prints `done N` after the Nth command. It leaves the
// domain in good order at the end of its input, and exits with 1 if a command fails. A NAME is a topic, with `@LABEL`
// after it if the node has several endpoints there.
//
//   pub NAME [OPTION...]   Makes a writer, by default reliable, volatile and 10 deep, of std_msgs/msg/String.
//   sub NAME [OPTION...]   Makes a reader, which prints `heard NAME BYTES HEX`: a message's size and its first 4 KiB.
//       best-effort  transient-local  keep-all  keyed  depth=N  type=p/msg/T  hash=RIHS01_...  partition=P  from=N
//   await NAME [N]         Waits until it has at least N matches, by default 1. With 0, until it has none.
//   await-all              Waits until each endpoint has a match, except those made with the option `aside`.
//   send NAME COUNT [size=BYTES] [hz=RATE]   Publishes text_of() the writer's next counters, which begin at `from`.
//   raw NAME HEX           Publishes these bytes, header included. Only Fast DDS.
//   flush NAME             Waits until the reliable readers have acknowledged everything.
//   drop NAME              Deletes the endpoint.
//   offer TOPIC            Waits for a writer, and prints `offer TOPIC TYPE RELIABILITY DURABILITY DEPTH USER_DATA`.
//                          Only Cyclone.
//   stay                   Waits to be killed.
//
// Both honour ROS_DOMAIN_ID, ROS_LOCALHOST_ONLY=1 as Humble does, and ROS_AUTOMATIC_DISCOVERY_RANGE=LOCALHOST as Jazzy
// does. NODE_LEASE_MS is how long the others wait for a silent node.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <iostream>
#include <map>
#include <memory>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <thread>
#include <vector>

#include <unistd.h>

namespace reel::test::node {

/// `NAME COUNTER `, and then letters that depend on the counter, up to `size` characters.
inline std::string text_of(const std::string& name, std::uint64_t counter, std::size_t size = 0) {
  std::string text = name + ' ' + std::to_string(counter) + ' ';
  const std::size_t from = text.size();
  text.resize(std::max(size, from), static_cast<char>('a' + counter % 26));
  // So that a fragment in the wrong place shows.
  for (std::size_t i = from; i < size; i += 251) text[i] = static_cast<char>('A' + i / 251 % 23);
  return text;
}

/// A keyed message is a uint32 key, which is its counter modulo this, and then the string.
inline constexpr std::uint32_t keys = 3;

/// A std_msgs/msg/String, without padding.
inline std::string cdr_of(const std::string& text, const std::uint32_t* key = nullptr) {
  std::string cdr("\0\1\0\0", 4);
  const auto add = [&](std::size_t number) {
    for (int shift = 0; shift < 32; shift += 8) cdr += static_cast<char>(number >> shift);
  };
  if (key != nullptr) add(*key);
  add(text.size() + 1);
  return cdr + text + '\0';
}

inline std::string hex_of(std::string_view bytes) {
  std::string hex;
  for (const char byte : bytes) {
    for (const int shift : {4, 0}) hex += "0123456789abcdef"[(static_cast<unsigned char>(byte) >> shift) & 15];
  }
  return hex;
}

inline void say(const std::string& line) {
  std::fputs((line + '\n').c_str(), stdout);
  std::fflush(stdout);
}

inline void say_heard(const std::string& name, std::string_view cdr) {
  say("heard " + name + ' ' + std::to_string(cdr.size()) + ' ' + hex_of(cdr.substr(0, 4096)));
}

inline std::string variable(const char* name, const char* otherwise = "") {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? value : otherwise;
}

inline void require(bool holds, const std::string& otherwise) {
  if (!holds) throw std::runtime_error(otherwise);
}

inline constexpr int patience_s = 60;

template <typename Condition>
void wait_until(Condition condition) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(patience_s);
  while (!condition()) {
    require(std::chrono::steady_clock::now() < deadline, "it did not happen in time");
    std::this_thread::sleep_for(std::chrono::milliseconds(2));
  }
}

struct Command {
  explicit Command(const std::string& line) {
    std::istringstream in(line);
    in >> verb >> name;
    for (std::string word; in >> word;) words.push_back(word);
  }

  [[nodiscard]] bool has(const std::string& word) const { return std::ranges::count(words, word) > 0; }
  [[nodiscard]] std::string value(const std::string& key, const std::string& otherwise = "") const {
    for (const std::string& word : words) {
      if (word.starts_with(key + '=')) return word.substr(key.size() + 1);
    }
    return otherwise;
  }
  [[nodiscard]] int depth() const { return std::stoi(value("depth", "10")); }
  [[nodiscard]] std::string wire_topic() const {
    return (name.starts_with('/') ? "rt" : "") + name.substr(0, name.find('@'));
  }
  [[nodiscard]] std::string wire_type() const {
    std::string type = value("type", has("keyed") ? "test_msgs/msg/Keyed" : "std_msgs/msg/String");
    const std::size_t first = type.find('/');
    const std::size_t last = type.rfind('/');
    if (first == last) return type;
    return type.substr(0, first) + "::" + type.substr(first + 1, last - first - 1) +
           "::dds_::" + type.substr(last + 1) + '_';
  }
  [[nodiscard]] std::string user_data() const { return value("hash").empty() ? "" : "typehash=" + value("hash") + ';'; }

  std::string verb;
  std::string name;
  std::vector<std::string> words;
};

class Endpoint {
 public:
  Endpoint() = default;
  Endpoint(const Endpoint&) = delete;
  Endpoint& operator=(const Endpoint&) = delete;
  virtual ~Endpoint() = default;

  [[nodiscard]] virtual int matches() = 0;
  virtual void write(const std::string& /*text*/, std::uint32_t /*key*/) { require(false, "it is no writer"); }
  virtual void write_raw(const std::string& /*cdr*/) { require(false, "it cannot write raw bytes"); }
  virtual void flush() { require(false, "it is no writer"); }

  std::uint64_t counter = 0;
  bool aside = false;
};

class Participant {
 public:
  Participant() = default;
  Participant(const Participant&) = delete;
  Participant& operator=(const Participant&) = delete;
  virtual ~Participant() = default;

  [[nodiscard]] virtual std::unique_ptr<Endpoint> writer(const Command& command) = 0;
  [[nodiscard]] virtual std::unique_ptr<Endpoint> reader(const Command& command) = 0;
  virtual void say_offer(const Command& /*command*/) { require(false, "only cyclone_node can"); }
};

using Endpoints = std::map<std::string, std::unique_ptr<Endpoint>>;

inline void send(Endpoint& writer, const Command& command) {
  const std::size_t size = std::stoul(command.value("size", "0"));
  const double hz = std::stod(command.value("hz", "0"));
  for (std::uint64_t left = std::stoull(command.words.at(0)); left > 0; --left, ++writer.counter) {
    writer.write(text_of(command.name, writer.counter, size), static_cast<std::uint32_t>(writer.counter % keys));
    if (hz > 0) std::this_thread::sleep_for(std::chrono::duration<double>(1 / hz));
  }
}

inline void obey(Participant& participant, Endpoints& endpoints, const Command& command) {
  const std::string& verb = command.verb;
  if (verb == "pub" || verb == "sub") {
    endpoints[command.name] = verb == "pub" ? participant.writer(command) : participant.reader(command);
    endpoints[command.name]->counter = std::stoull(command.value("from", "0"));
    endpoints[command.name]->aside = command.has("aside");
  } else if (verb == "await-all") {
    for (const auto& named : endpoints) wait_until([&] { return named.second->aside || named.second->matches() > 0; });
  } else if (verb == "await") {
    const int wanted = command.words.empty() ? 1 : std::stoi(command.words[0]);
    Endpoint& endpoint = *endpoints.at(command.name);
    wait_until([&] { return wanted == 0 ? endpoint.matches() == 0 : endpoint.matches() >= wanted; });
  } else if (verb == "send") {
    send(*endpoints.at(command.name), command);
  } else if (verb == "raw") {
    std::string cdr;
    const std::string& hex = command.words.at(0);
    for (std::size_t i = 0; i < hex.size(); i += 2) cdr += static_cast<char>(std::stoi(hex.substr(i, 2), nullptr, 16));
    endpoints.at(command.name)->write_raw(cdr);
  } else if (verb == "flush") {
    endpoints.at(command.name)->flush();
  } else if (verb == "drop") {
    require(endpoints.erase(command.name) == 1, "there is no such endpoint");
  } else if (verb == "offer") {
    participant.say_offer(command);
  } else {
    require(verb == "stay", "there is no such command");
    while (true) ::pause();
  }
}

template <typename Vendor>
int run(int argc, char** argv) {
  std::string line = "joining";
  try {
    Vendor participant;
    Endpoints endpoints;
    for (int i = 1; i < argc || std::getline(std::cin, line); ++i) {
      if (i < argc) line = argv[i];
      obey(participant, endpoints, Command(line));
      say("done " + std::to_string(i));
    }
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s: %s\n", line.c_str(), error.what());
    return 1;
  }
  return 0;
}

}  // namespace reel::test::node
