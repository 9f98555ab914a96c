#pragma once

#include <string_view>

#include "cli/command.hpp"
#include "config/settings.hpp"
#include "record/service_notifier.hpp"
#include "reel/report.hpp"

namespace reel::cli {

/// What differs between the commands that record.
struct Voice {
  void (*show_summary)(const config::RecordSettings&, const Report&) = nullptr;
  // How advice spells two settings.
  std::string_view source_prefix = "--from ";  ///< Before a transport's name.
  std::string_view zenoh_connect = "--zenoh-connect";
};

/// Records until a signal or the settings end the run, and logs how it goes. Throws Error if it cannot start.
/// After a drain timeout it exits, with the status that it would have returned.
[[nodiscard]] Exit record(const config::RecordSettings& settings, const Voice& voice, ServiceNotifier service);

}  // namespace reel::cli
