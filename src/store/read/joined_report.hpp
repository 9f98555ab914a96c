#pragma once

// The reports of several files, added up as those of one recording. Failures throw Error.

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <span>
#include <vector>

#include "reel/report.hpp"
#include "store/read/file_view.hpp"

namespace reel::store {

struct PartFacts;

/// Whether two parts hold one stream under these descriptions.
[[nodiscard]] bool is_same_stream(const StreamReport& first, const StreamReport& second);

/// Adds the report of the part that follows those of `whole`. Its arrival numbers rise by `first_arrival`.
void add_part(Report& whole, Report part, std::uint64_t first_arrival);
/// Takes a repeat of `bytes` out of the totals of its stream.
void leave_out_repeat(StreamReport& stream, std::uint64_t bytes);

/// Takes all the repeats out of `report`, which is that of `view`.
void leave_out_repeats(const FileView& view, Report& report);

/// Adds up the reports of the parts that `facts` describe, of which there is at least one, and what is missing around
/// them.
[[nodiscard]] Report join_parts(std::vector<Report> reports, std::span<const PartFacts> facts);

/// Gives the report of a part, which is `file`, and comes after `done` of about `count`.
using PartReader =
    std::function<Report(const FileView& part, const std::filesystem::path& file, std::size_t done, std::size_t count)>;
/// Adds up the parts of the recording at `path`, and what is missing around them. Only the first one's repeats count.
[[nodiscard]] Report add_up(const std::filesystem::path& path, const PartReader& read);

/// The report of the recording at `path`.
[[nodiscard]] Report report_of(const std::filesystem::path& path);

}  // namespace reel::store
