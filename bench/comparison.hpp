#pragma once

// What the benchmarks have in common. Their figures are Google Benchmark's counters, each case runs once, and a case
// that fails also fails the program.

#include <algorithm>
#include <exception>
#include <filesystem>
#include <functional>
#include <vector>

#include <benchmark/benchmark.h>
#include <fcntl.h>
#include <unistd.h>

#include "cli/stop_signal.hpp"
#include "os/error.hpp"
#include "os/file/fd.hpp"

namespace reel::bench {

inline bool any_case_failed = false;

/// Runs `measure` for each iteration. What it throws fails the case.
inline void attempt(benchmark::State& state, const std::function<void()>& measure) {
  for ([[maybe_unused]] const auto iteration : state) {
    try {
      measure();
    } catch (const std::exception& error) {
      any_case_failed = true;
      state.SkipWithError(error.what());
      break;
    }
  }
}

[[nodiscard]] inline double median(std::vector<double> values) {
  std::ranges::sort(values);
  return values.at(values.size() / 2);
}

inline void sync_file(const std::filesystem::path& file) {
  if (::fsync(os::Fd::open(file, O_RDONLY).get()) != 0) throw os::system_error("cannot sync " + file.string());
}

/// Until it is on the device, as an export is.
inline void copy_and_sync(const std::filesystem::path& input, const std::filesystem::path& output) {
  std::filesystem::copy_file(input, output);
  sync_file(output);
}

/// The body of main().
inline int run_benchmarks(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  cli::catch_stop_signals();
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
  return any_case_failed ? 1 : 0;
}

}  // namespace reel::bench
