#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "os/clock.hpp"
#include "reel/report.hpp"

namespace reel::record {

/// A wish for a closed part with what was published before `time`: a split, or a black box's snapshot.
struct PartOrder {
  std::uint64_t arrival = 0;  ///< Of the first message after it. Known by the time that the writer gets it.
  os::Time time;
  bool is_snapshot = false;
  std::vector<std::string> alarms;            ///< Of the sources that could not hear a publisher then.
  std::optional<std::filesystem::path> file;  ///< Once it is closed. Only Commands touches it.
};
using PartOrders = std::vector<std::shared_ptr<PartOrder>>;

/// What other threads ask of the writer, in order. Arrival numbers count from the start of the run.
struct Orders {
  std::vector<RunEvent> events;
  PartOrders parts;

  [[nodiscard]] std::size_t size() const noexcept { return events.size() + parts.size(); }
};

/// Who hands a message in. A source's may be long past, and an append is always of now.
enum class Producer { source, append };

}  // namespace reel::record
