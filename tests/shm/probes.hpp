#pragma once

// Ways to look at a domain from outside, and to run assertions in another process.

#include <cstdint>
#include <cstdlib>
#include <filesystem>
#include <functional>
#include <vector>

#include <fcntl.h>
#include <sched.h>
#include <sys/mount.h>
#include <unistd.h>

#include "os/file/fd.hpp"
#include "shm/files/layout.hpp"
#include "support/process.hpp"
#include "support/support.hpp"

namespace reel::test {

inline std::filesystem::path domain_file() { return shm_directory() / "domain"; }

inline std::vector<std::filesystem::path> topic_files() {
  std::vector<std::filesystem::path> files;
  const char* chosen = std::getenv("REEL_SHM_DIR");
  for (const auto& entry : std::filesystem::directory_iterator(chosen != nullptr ? chosen : shm_directory())) {
    if (entry.path().filename().string().starts_with("pub-")) files.push_back(entry.path());
  }
  return files;
}

template <class T>
T peek(const std::filesystem::path& file, std::uint64_t offset) {
  T value{};
  os::read_at(os::Fd::open(file, O_RDONLY).get(), std::as_writable_bytes(std::span(&value, 1)), offset);
  return value;
}

template <class T>
void poke(const std::filesystem::path& file, std::uint64_t offset, const T& value) {
  os::write_at(os::Fd::open(file, O_WRONLY).get(), std::as_bytes(std::span(&value, 1)), offset);
}

/// The doorbell word of the domain's first subscriber: odd while it sleeps, and 0 if it never has.
inline std::uint32_t first_bell() { return peek<std::uint32_t>(domain_file(), offsetof(shm::DomainHeader, bells)); }

/// Tells the parent, which waits with prints("ready").
inline void say_ready() {
  std::puts("ready");
  std::fflush(stdout);
}

[[noreturn]] inline void stay_until_killed() {
  say_ready();
  for (;;) ::pause();
}

/// Runs `body` in a child, and fails if an assertion in it does. Skips the test unless `prepare` succeeds there first.
inline void in_child(const char* need, const std::function<bool()>& prepare, const std::function<void()>& body) {
  constexpr int unable = 77;
  Process child([&] {
    if (!prepare()) return unable;
    body();
    return testing::Test::HasFailure() ? 1 : 0;
  });
  if (child.wait() == unable) GTEST_SKIP() << "needs " << need;
  EXPECT_EQ(child.wait(), 0) << child.out() << child.err();
}

/// Runs `body` in a child whose domain is scratch()/small, on a tmpfs with these mount options.
inline void with_shared_memory(const char* options, const std::function<void()>& body) {
  const std::filesystem::path folder = scratch() / "small";
  std::filesystem::create_directory(folder);
  ::setenv("REEL_SHM_DIR", folder.c_str(), 1);
  const auto mount_privately = [&] {
    return ::unshare(CLONE_NEWNS) == 0 && ::mount("none", "/", "", MS_REC | MS_PRIVATE, nullptr) == 0 &&
           ::mount("tmpfs", folder.c_str(), "tmpfs", 0, options) == 0;
  };
  in_child("a mount namespace, which takes root", mount_privately, body);
}

}  // namespace reel::test
