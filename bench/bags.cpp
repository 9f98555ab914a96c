// What reading an MCAP file costs as the file grows: its summary, and its import beside a copy of it. The sides of a
// comparison take turns.
//
//   reel_bench_bags

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <functional>
#include <map>
#include <random>
#include <string>
#include <tuple>
#include <vector>

#include <fcntl.h>
#include <unistd.h>

#include "bench/child.hpp"
#include "bench/workspace.hpp"
#include "comparison.hpp"
#include "formats/mcap_builder.hpp"
#include "msg/cdr/definitions.hpp"
#include "os/error.hpp"
#include "os/text.hpp"
#include "os/units.hpp"
#include "reel/export.hpp"
#include "reel/recording.hpp"
#include "support/cdr.hpp"

namespace reel::bench {
namespace {

namespace fs = std::filesystem;

constexpr int turns = 3;
constexpr std::size_t width = 1024;
constexpr std::size_t height = 1024;
constexpr std::uint64_t start_ns = 1'800'000'000'000'000'000;
constexpr std::uint64_t period_ns = 33'333'333;

/// As rosbag2 writes a camera's `frames` of 1 MiB: each in an uncompressed chunk, with CRCs, indexes and a summary.
fs::path write_bag(const fs::path& file, std::uint64_t frames) {
  using namespace test::mcap;
  Bytes pixels(width * height);
  std::ranges::generate(pixels, [random = std::mt19937(1)]() mutable { return static_cast<std::byte>(random()); });
  const std::string magic = "\x89MCAP0\r\n";
  const std::string schema = msg::ros2_definition(*msg::ros2_types().find("sensor_msgs/msg/Image"));
  const std::string definitions =
      record(3, number(1, 2) + sized("sensor_msgs/msg/Image") + sized("ros2msg") + sized(schema)) +
      record(4, number(1, 2) + number(1, 2) + sized("/camera") + sized("cdr") + sized(""));
  std::ofstream out(file, std::ios::binary);
  out.exceptions(std::ios::failbit | std::ios::badbit);
  const auto position = [&] { return static_cast<std::uint64_t>(out.tellp()); };
  out << magic << record(1, sized("ros2") + sized("reel_bench_bags")) << definitions;
  std::string summary = definitions;
  for (std::uint64_t i = 0; i < frames; ++i) {
    throw_if_stopped();
    const std::uint64_t ns = start_ns + i * period_ns;
    const std::string times = number(ns, 8) + number(ns, 8);
    const Bytes image = test::cdr_image(static_cast<std::int64_t>(ns), "camera", width, height, "mono8", width, pixels);
    const std::string records = record(5, (number(1, 2) + number(i, 4) + times).append(os::text_of(image)));
    const std::string size = number(records.size(), 8);
    const std::string chunk =
        record(6, (times + size).append(crc(records, true)).append(sized("")).append(size).append(records));
    const std::string index = record(7, number(1, 2) + sized(number(ns, 8) + number(0, 8)));
    std::string entry = times + number(position(), 8) + number(chunk.size(), 8);
    entry += sized(number(1, 2) + number(position() + chunk.size(), 8)) + number(index.size(), 8) + sized("");
    summary += record(8, entry.append(size).append(size));
    out << chunk << index;
  }
  out << record(15, number(0, 4));
  summary += record(11, number(frames, 8) + number(1, 2) + number(1, 4) + number(0, 8) + number(frames, 4) +
                            number(start_ns, 8) + number(start_ns + (frames - 1) * period_ns, 8) +
                            sized(number(1, 2) + number(frames, 8)));
  summary += number(2, 1) + number(20, 8) + number(position(), 8) + number(0, 8);
  out << summary << crc(summary, true) << magic;
  out.close();
  return file;
}

void uncache(const fs::path& file) {
  ::sync();
  ::posix_fadvise(os::Fd::open(file, O_RDONLY).get(), 0, 0, POSIX_FADV_DONTNEED);
}

struct Cost {
  double seconds = 0;
  double peak_mib = 0;
};

/// In a process of its own, which shows the memory that it took.
Cost cost_of(const std::function<void()>& work) {
  Child child("the reader", [&](const Parent& parent) {
    const os::Time start = os::Clock::now();
    work();
    parent.send(os::to_seconds(os::Clock::now() - start));
  });
  const auto seconds = child.receive<double>();
  return {seconds, static_cast<double>(child.join().peak_rss_bytes) / os::mib};
}

void require_count(std::uint64_t found, std::uint64_t frames) {
  if (found != frames) throw Error(Errc::damaged, "the count of messages is wrong");
}

/// What `reel info` does, with none of the file in the page cache.
void info(benchmark::State& state) {
  attempt(state, [&] {
    const TemporaryFolder folder(folder_on_disk());
    require_free_space(folder.path(), 3 * os::gib);
    const std::map<std::string, std::uint64_t> frames{{"small", 64}, {"large", 2048}};
    for (const auto& [name, count] : frames) write_bag(folder.path() / name, count);
    std::map<std::string, std::vector<double>> seconds;
    for (int turn = 0; turn < 3 * turns; ++turn) {
      for (const auto& bag : frames) {
        const fs::path file = folder.path() / bag.first;
        uncache(file);
        seconds[bag.first].push_back(
            cost_of([&] { require_count(Recording(file).report().streams.at(0).messages, bag.second); }).seconds);
      }
    }
    state.counters["64_mib_ms"] = 1e3 * median(seconds["small"]);
    state.counters["2_gib_ms"] = 1e3 * median(seconds["large"]);
  });
}

/// With `cached` the input is in the page cache, and otherwise none of it is.
void imports(benchmark::State& state) {
  attempt(state, [&] {
    const auto frames = static_cast<std::uint64_t>(state.range(0));
    const TemporaryFolder folder(folder_on_disk());
    require_free_space(folder.path(), 3 * frames * os::mib);
    const fs::path input = write_bag(folder.path() / "camera.mcap", frames);
    const fs::path output = folder.path() / "out.db";
    const auto measure = [&](const std::function<void()>& work) {
      uncache(input);
      if (state.range(1) != 0) cost_of([&] { std::ignore = Recording(input).verify(); });
      const Cost cost = cost_of(work);
      fs::remove(output);
      return cost;
    };
    const ExportOptions verbatim{.streams = {{"camera", {.codec = make_codec("cdr")}}}};
    std::vector<double> copy_s;
    std::vector<double> import_s;
    double peak_mib = 0;
    for (int turn = 0; turn < turns; ++turn) {
      copy_s.push_back(measure([&] { copy_and_sync(input, output); }).seconds);
      const Cost cost = measure([&] { require_count(convert(input, output, verbatim).messages, frames); });
      import_s.push_back(cost.seconds);
      peak_mib = std::max(peak_mib, cost.peak_mib);
    }
    state.counters["copy_mib_s"] = static_cast<double>(fs::file_size(input)) / os::mib / median(copy_s);
    state.counters["import_of_copy"] = median(copy_s) / median(import_s);
    state.counters["import_peak_mib"] = peak_mib;
  });
}

BENCHMARK(info)->Iterations(1)->Unit(benchmark::kSecond);
BENCHMARK(imports)
    ->ArgNames({"mib", "cached"})
    ->Args({256, 1})
    ->Args({2048, 0})
    ->Args({2048, 1})
    ->Iterations(1)
    ->Unit(benchmark::kSecond);

}  // namespace
}  // namespace reel::bench

int main(int argc, char** argv) { return reel::bench::run_benchmarks(argc, argv); }
