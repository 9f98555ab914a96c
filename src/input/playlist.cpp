#include "input/playlist.hpp"

#include <fmt/format.h>

#include "os/error.hpp"
#include "os/units.hpp"
#include "sqlite/database.hpp"
#include "store/files/part_names.hpp"

namespace reel::replay {

std::vector<store::StreamLabel> Playlist::labels() const {
  std::vector<store::StreamLabel> all;
  for (const Track& track : tracks()) all.push_back(track.label());
  return all;
}

bool is_lcm_log(const std::filesystem::path& file) {
  // lcm-logger's own names have no extension to go by.
  return !store::has_part_name(file) && !sqlite::is_database(file) && !store::stands_for_parts(file);
}

std::unique_ptr<Playlist> open_playlist(const std::filesystem::path& file, PlaylistOptions options) {
  if (file.extension() == ".mcap") {
    throw Error(Errc::invalid_argument, "reel writes MCAP, but does not read it; name a recording or an LCM log");
  }
  return is_lcm_log(file) ? open_lcm_playlist(file, std::move(options))
                          : open_recording_playlist(file, std::move(options));
}

Error nothing_selected(const std::filesystem::path& file, const Selection& selection, os::Duration reached) {
  const std::string name = os::printable(file.native());
  if (selection.start > reached) {
    return {Errc::not_found, fmt::format("{} ends after {}, before the window starts; start earlier", name,
                                         os::format_duration(reached))};
  }
  return {Errc::not_found,
          fmt::format("the selection holds no message of {}; check its streams and its window with `reel info`", name)};
}

}  // namespace reel::replay
