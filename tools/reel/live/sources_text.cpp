#include "live/sources_text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "os/error.hpp"
#include "transport/table.hpp"

namespace reel::cli {

std::string describe_sources(const RecorderOptions& options) {
  std::vector<std::string> sources;
  for (const Transport id : options.from) {
    const transport::Entry& source = transport::entry_of(id);
    std::vector<std::string> places = source.places(options);
    std::erase(places, "");
    sources.push_back(places.empty() ? std::string(source.name)
                                     : fmt::format("{} ({})", source.name, fmt::join(places, ", ")));
  }
  return os::printable(fmt::to_string(fmt::join(sources, " and ")));
}

std::vector<std::string_view> other_sources(const RecorderOptions& options) {
  std::vector<std::string_view> others;
  for (const transport::Entry& source : transport::table()) {
    if (!transport::listens_to(options, source.id)) others.push_back(source.name);
  }
  return others;
}

std::string silence_advice(const RecorderOptions& options, std::string_view source_prefix,
                           std::string_view zenoh_connect) {
  constexpr std::string_view connect = "{connect}";
  std::vector<std::string> checks;
  for (const transport::Entry& source : transport::table()) {
    if (!transport::listens_to(options, source.id)) continue;
    // Not as a format, because it may quote a variable that holds braces.
    std::string& check = checks.emplace_back(os::printable(source.check()));
    if (const std::size_t at = check.find(connect); at != std::string::npos)
      check.replace(at, connect.size(), zenoh_connect);
  }
  if (!options.include.empty() || !options.exclude.empty()) checks.emplace_back("the patterns match the topics");
  const auto others = other_sources(options);
  return fmt::format("check that {}{}", fmt::join(checks, ", and that "),
                     others.empty() ? ""
                                    : fmt::format("; if the robot publishes elsewhere, use {}{}", source_prefix,
                                                  fmt::join(others, fmt::format(" or {}", source_prefix))));
}

}  // namespace reel::cli
