#include "formats/mcap/file.hpp"

#include <algorithm>
#include <utility>

#include <fcntl.h>
#include <fmt/format.h>

#include "formats/mcap/reader.hpp"
#include "os/error.hpp"

namespace reel::formats {
namespace mcap {
namespace {

/// The magic without its version.
constexpr std::string_view family = magic.substr(0, 5);

bool ends_with_magic(Source& source, std::uint64_t size) {
  return size >= magic.size() + tail_bytes && os::text_of(source.at(size - magic.size(), magic.size())) == magic;
}

}  // namespace

// O_NONBLOCK, so that opening a pipe without a writer ends in the error below.
File::File(const std::filesystem::path& path)
    : name(os::printable(path.native())), fd(os::Fd::open(path, O_RDONLY | O_NONBLOCK)), definitions(name) {
  if (std::error_code ignored; !std::filesystem::is_regular_file(path, ignored)) {
    throw Error(Errc::invalid_argument, name + " is not a regular file; save the MCAP data to one, and name that");
  }
  data_limit = size = os::file_size(fd.get());
  Source bytes = source();
  has_end = ends_with_magic(bytes, size);
  FieldReader in(bytes.at(0, os::kib));
  const std::string_view start = os::text_of(in.take(magic.size()));
  has_start = start == magic;
  if (!has_start && !has_end) {
    if (start.starts_with(family) && start.ends_with("\r\n")) {
      throw Error(Errc::version_mismatch, fmt::format("{} is in version {} of MCAP, and reel reads version 0; use a "
                                                      "newer reel",
                                                      name, os::printable(start.substr(family.size(), 1))));
    }
    throw Error(Errc::damaged, fmt::format("{} is {}; check that it was copied whole", name,
                                           size == 0 ? "empty" : "not an MCAP file"));
  }
  in.take(head_bytes);
  in.string();  // The profile.
  is_own = in.string().starts_with(own_library);
}

std::uint32_t File::crc_of(std::uint64_t start, std::uint64_t end, std::uint32_t crc) const {
  constexpr std::uint64_t step = 256 * os::kib;
  Source bytes = source();
  for (; start < end; start += step) crc = crc32(bytes.at(start, std::min(step, end - start)), crc);
  return crc;
}

void File::note(std::uint64_t place, std::string text, TimeRange times) {
  if (times.empty()) times = {contents.first_ns, contents.last_ns};
  const double first_ts = static_cast<double>(times.first) / 1e9;
  const double last_ts = static_cast<double>(times.last) / 1e9;
  std::vector<Damage>& damage = contents.damage;
  if (damage.size() > damage_max) {
    damage.back().first_ts = std::min(damage.back().first_ts, first_ts);
    damage.back().last_ts = std::max(damage.back().last_ts, last_ts);
  } else if (noted.insert(place).second) {
    if (damage.size() == damage_max) text = name + " is damaged in further places";
    damage.push_back({std::move(text), first_ts, last_ts});
  }
}

void File::note_skipped(std::uint64_t start, std::uint64_t end, TimeRange times) {
  note(start, fmt::format("bytes {} to {} of {} are damaged", start, end, name), times);
}

}  // namespace mcap

bool is_mcap(const std::filesystem::path& path) {
  if (std::error_code ignored; !std::filesystem::is_regular_file(path, ignored)) return false;
  const os::Fd fd = os::Fd::try_open(path, O_RDONLY | O_NONBLOCK);
  if (!fd) return false;
  const std::uint64_t size = os::file_size(fd.get());
  mcap::Source source(fd, size);
  const std::string_view start = os::text_of(source.at(0, mcap::magic.size()));
  // An LCM log may end in a message that holds an MCAP file.
  return start.starts_with(mcap::family) ||
         (!start.starts_with("\xed\xa1\xda\x01") && mcap::ends_with_magic(source, size));
}

}  // namespace reel::formats
