// Real DDS peers for tests. Link reel_test_nodes. node_script.hpp has the commands.
#pragma once

#include <array>
#include <cstdlib>
#include <sstream>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include <sys/socket.h>
#include <unistd.h>

#include "os/error.hpp"
#include "os/file/fd.hpp"
#include "support/netns.hpp"
#include "support/process.hpp"
#include "support/support.hpp"
#include "tools/ros2/node_script.hpp"

namespace reel::test {

/// Each is the node's path, or empty in a build without it.
inline const std::string fastdds = REEL_FASTDDS_NODE;
inline const std::string cyclone = REEL_CYCLONE_NODE;

/// Forgets what the developer's shell says about ROS 2.
inline void clear_ros_environment() {
  for (const char* name : {"ROS_DOMAIN_ID", "ROS_LOCALHOST_ONLY", "ROS_AUTOMATIC_DISCOVERY_RANGE", "ROS_STATIC_PEERS",
                           "ROS_DISCOVERY_SERVER", "RMW_IMPLEMENTATION", "CYCLONEDDS_URI", "AMENT_PREFIX_PATH",
                           "FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE"}) {
    ::unsetenv(name);
  }
}

/// A running node. It is killed with this object.
class Node : public Process {
 public:
  /// Returns when it has done `commands`. `environment` has entries such as `ROS_DOMAIN_ID=7`.
  explicit Node(const std::string& program, const std::vector<std::string>& commands = {},
                const std::vector<std::string>& environment = {})
      : Node(program, environment, connected()) {
    run(commands);
  }

  /// Gives it commands without waiting for them.
  void start(const std::vector<std::string>& commands) {
    for (const std::string& command : commands) {
      const std::string line = command + '\n';
      if (::send(input_.get(), line.data(), line.size(), MSG_NOSIGNAL) < 0) throw std::runtime_error(err());
      ++given_;
    }
  }
  /// Returns when it has done all that it was given. Throws if it fails.
  void run(const std::vector<std::string>& commands = {}) {
    start(commands);
    if (given_ > 0 && !prints("done " + std::to_string(given_) + '\n')) {
      throw std::runtime_error("the node did not do " + testing::PrintToString(commands) + ": " + err());
    }
  }
  /// Has it leave the domain in good order, and returns its exit status.
  int quit() {
    ::shutdown(input_.get(), SHUT_WR);
    return wait();
  }

  /// What the reader `name` has heard so far: of each message its first 4 KiB, with the padding that DDS may add.
  [[nodiscard]] std::vector<Bytes> heard(const std::string& name) const {
    std::vector<Bytes> messages;
    std::istringstream lines(out());
    for (std::string line; std::getline(lines, line) && !lines.eof();) {
      if (!line.starts_with("heard " + name + ' ')) continue;
      Bytes& message = messages.emplace_back();
      for (std::size_t i = line.rfind(' ') + 1; i < line.size(); i += 2) {
        message.push_back(static_cast<std::byte>(std::stoi(line.substr(i, 2), nullptr, 16)));
      }
    }
    return messages;
  }
  [[nodiscard]] bool hears(const std::string& name, std::size_t count) const {
    return eventually([&] { return heard(name).size() >= count; });
  }

 private:
  static std::pair<os::Fd, os::Fd> connected() {
    std::array<int, 2> ends{};
    if (::socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) throw os::system_error("socketpair");
    return {os::Fd(ends[0]), os::Fd(ends[1])};
  }

  Node(const std::string& program, std::vector<std::string> environment, std::pair<os::Fd, os::Fd> ends)
      : Process([&]() -> int {
          ::dup2(ends.first.get(), STDIN_FILENO);
          for (std::string& entry : environment) ::putenv(entry.data());
          ::execl(program.c_str(), program.c_str(), nullptr);
          throw os::system_error("cannot run " + program);
        }),
        input_(std::move(ends.second)) {}

  os::Fd input_;
  std::size_t given_ = 0;
};

}  // namespace reel::test

/// Enters a private network without ROS 2's variables, or skips the test, visibly. `program` is `fastdds` or `cyclone`.
#define REEL_NEEDS_NODE(program)                                                     \
  if ((program).empty()) GTEST_SKIP() << "needs libfastrtps-dev and cyclonedds-dev"; \
  reel::test::clear_ros_environment();                                               \
  REEL_NEEDS_PRIVATE_NETWORK()
