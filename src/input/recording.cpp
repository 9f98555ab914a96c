#include "reel/recording.hpp"

#include <algorithm>

#include "codec/decoder.hpp"
#include "os/error.hpp"
#include "store/files/part_names.hpp"
#include "store/read/joined_report.hpp"
#include "store/read/reader.hpp"
#include "store/read/time_order.hpp"
#include "store/read/verify.hpp"

namespace reel {

// No connection stays open between calls: even an idle one would keep a recorder from leaving a single file.
struct Recording::Impl {
  std::filesystem::path path;
};

Recording::Recording(const std::filesystem::path& file) : impl_(std::make_unique<Impl>()) {
  const std::vector<std::filesystem::path> parts = store::list_parts(file);
  impl_->path = store::stands_for_parts(file) ? std::filesystem::absolute(file) : parts.front();
  const store::FileView is_readable(parts.front());
}

Recording::Recording(Recording&& other) noexcept = default;
Recording& Recording::operator=(Recording&& other) noexcept = default;
Recording::~Recording() = default;

Report Recording::report() const { return store::report_of(impl_->path); }

std::string Recording::schema(std::string_view stream) const {
  const store::PartSet part_set(impl_->path);
  const store::SelectionFilter filter({.streams = {std::string(stream)}});
  part_set.require_matches(filter);
  const auto& streams = part_set.streams();
  const auto named = std::ranges::find_if(streams, [&](const auto& one) { return one.about.name == stream; });
  if (named != streams.end()) return named->schema;
  return std::ranges::find_if(streams, [&](const auto& one) { return filter.takes(one.label()); })->schema;
}

void Recording::read(const std::function<bool(const Row&)>& visit, const ReadOptions& options) const {
  if (options.follow && options.order != Order::arrival) {
    throw Error(Errc::invalid_argument,
                "a recording can be followed only in arrival order, since an earlier time may be still to come");
  }
  store::PartSet part_set(impl_->path);
  codec::Decoder decoder(options.codecs, codec::Decoder::Jpeg::expand);
  const auto give = [&](Row& row) {
    if (options.decode) row.message = decoder.decode(row.stream, row.codec, row.payload);
    return visit(row);
  };
  if (options.order == Order::time) return store::read_by_time(part_set, options, give);

  store::Reader reader(
      part_set, options.select,
      {.set_aside = options.set_aside, .follow = options.follow, .stop = options.stop, .progress = options.progress});
  while (const store::Item* item = reader.next()) {
    if (!store::is_in_range(options, item->cursor->row().ts)) continue;
    if (Row row = reader.load(); !give(row)) return;
  }
}

Verification Recording::verify(const std::function<void(double)>& progress) const {
  Verification whole;
  const auto check = [&](const store::FileView& part, const std::filesystem::path& file, std::size_t done,
                         std::size_t count) {
    Verification result = store::verify(part, [&](double share) {
      if (progress) progress((static_cast<double>(done) + share) / static_cast<double>(count));
    });
    whole.rows_checked += result.rows_checked;
    const std::string where = file == impl_->path ? "" : os::printable(file.filename().native()) + ": ";
    for (const std::string& problem : result.problems) whole.problems.push_back(where + problem);
    return std::move(result.report);
  };
  whole.report = store::add_up(impl_->path, check);
  return whole;
}

}  // namespace reel
