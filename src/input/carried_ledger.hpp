// What a recording knows besides its messages, as MCAP's metadata records. docs/bags.md lists their keys.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "formats/mcap/format.hpp"
#include "reel/report.hpp"

namespace reel::input {

/// Each is a record that opening the file reads. Further ones are added up by stream and cause.
inline constexpr std::size_t carried_losses_max = 4096;

struct CarriedLoss {
  std::string topic;  ///< As the MCAP file has it, like the type. Empty if it is unknown.
  std::string type;
  std::string cause;
  std::optional<std::uint64_t> count;
  double first_ts = 0;
  double last_ts = 0;
};

struct CarriedLedger {
  /// Of a file that reel wrote; empty for any other. Values that make no sense read as unknown.
  [[nodiscard]] static CarriedLedger read(const formats::mcap::Metadata& metadata, double first_ts, double last_ts);
  /// `source` gives the state, and whether the loss is exact.
  [[nodiscard]] formats::mcap::Metadata write(const Report& source) const;

  std::map<std::string, std::string> notes;
  std::vector<RunEvent> events;
  std::vector<CarriedLoss> losses;
};

/// Why a run that is in the state of `report` lacks its end. Null if it does not.
[[nodiscard]] const char* cause_of_missing_end(const Report& report);

}  // namespace reel::input
