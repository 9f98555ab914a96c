#pragma once

// What the tests of a running recorder share.

#include <fmt/format.h>

#include "reel/publisher.hpp"
#include "reel/recording.hpp"
#include "store/files/part_names.hpp"
#include "tools/program.hpp"

namespace reel::test {

inline std::filesystem::path part(std::uint64_t number) { return store::part_file(output_file(), number); }

/// The one recorder's member of `reel status --json`.
inline std::string recorder_status() {
  return field(run_reel({"status", "--json", "--timeout", "60"}).out, "recorders[0]");
}

[[nodiscard]] inline bool status_reaches(const std::string& path, double least) {
  return eventually([&] { return number(recorder_status(), path) >= least; });
}

/// Publishes counters, waiting for room.
struct Counting {
  explicit Counting(const std::string& topic = "/a", std::size_t bytes = 8) : publisher(topic), size(bytes) {}

  void send(int count) {
    for (; count > 0; --count) {
      ASSERT_TRUE(publisher.wait_for_room(patience));
      publisher.publish(counted(sent++, size));
    }
  }

  Publisher publisher;
  std::size_t size;
  std::uint64_t sent = 0;
};

/// "kind text" of the events that neither a slow machine nor a test's tiny sizes can cause.
inline std::vector<std::string> events_in(const std::filesystem::path& file, const std::string& prefix = "") {
  std::vector<std::string> events;
  for (const RunEvent& event : Recording(file).report().events) {
    if (event.kind == "sync_lag" || (event.kind == "unmet" && event.text.ends_with("like 512MiB"))) continue;
    if (event.kind.starts_with(prefix)) events.push_back(event.kind + ' ' + event.text);
  }
  return events;
}

}  // namespace reel::test
