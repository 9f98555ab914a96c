#include "bench/compare.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <map>
#include <optional>
#include <utility>

#include <fmt/format.h>

#include "bench/child.hpp"
#include "codec/registry.hpp"
#include "msg/message_type.hpp"
#include "reel/codec.hpp"
#include "reel/recording.hpp"
#include "transport/table.hpp"

namespace reel::bench {
namespace {

/// Whether two colour frames show the same picture, as far as JPEG at quality 50 keeps it.
bool look_alike(ByteView original, ByteView decoded) {
  if (decoded.size() != original.size()) return false;
  constexpr std::size_t stride = 101;  // Prime, so that it meets every channel and column.
  constexpr std::size_t mean_error_max = 6;
  std::size_t error = 0;
  for (std::size_t i = original.size() - rgb_pixel_bytes; i < original.size(); i += stride) {
    error += static_cast<std::size_t>(std::abs(std::to_integer<int>(original[i]) - std::to_integer<int>(decoded[i])));
  }
  return error <= mean_error_max * rgb_pixel_bytes / stride;
}

/// Whether `row` holds `message`, as `codec` stores it.
bool is_intact(const Row& row, const Published& message, const Codec& codec, const Generator& generator,
               Transport from) {
  if (row.codec != codec.id()) return false;
  Bytes decoded;
  try {
    decoded = codec.decode(row.payload);
  } catch (const std::exception&) {
    return false;
  }
  if (!codec::is_lossy(row.codec)) return payload_hash(decoded) == message.hash;
  // A lossy row cannot give back the hash. Encoding again shows a single wrong bit, and the picture a wrong encoder.
  const Bytes original = as_sent(generator.make(message.sample), message.sample.sensor, from);
  return payload_hash(original) == message.hash && std::ranges::equal(codec.encode(original, {}), row.payload) &&
         look_alike(original, decoded);
}

/// Reads one row for each message: the transforms of a tf message, which have a row each, are joined again.
void read_messages(const Recording& recording, const std::function<void(const Row&)>& visit) {
  struct Batch {
    std::string stream;
    std::string codec;
    std::optional<std::uint64_t> arrival;
    double ts = 0;
    Bytes payload;
  };
  const msg::MessageType tf(profile[index_of(Sensor::tf)].type);
  std::optional<Batch> batch;
  const auto flush = [&] {
    if (batch) visit({.stream = batch->stream, .codec = batch->codec, .ts = batch->ts, .payload = batch->payload});
    batch.reset();
  };
  recording.read([&](const Row& row) {
    throw_if_stopped();
    if (batch && row.arrival && row.arrival == batch->arrival && row.ts == batch->ts) {
      tf.join_tf(batch->payload, row.payload);
      return true;
    }
    flush();
    if (row.type == tf.name()) {
      batch = {std::string(row.stream),
               std::string(row.codec),
               row.arrival,
               row.ts,
               {row.payload.begin(), row.payload.end()}};
    } else {
      visit(row);
    }
    return true;
  });
  flush();
}

/// How many of `positions` lie outside a longest increasing subsequence. One stray counts once, however far it went.
std::uint64_t out_of_order(const std::vector<std::size_t>& positions) {
  std::vector<std::size_t> smallest_ends;
  for (const std::size_t position : positions) {
    const auto end = std::ranges::lower_bound(smallest_ends, position);
    if (end == smallest_ends.end()) {
      smallest_ends.push_back(position);
    } else {
      *end = position;
    }
  }
  return positions.size() - smallest_ends.size();
}

/// Compares stream by stream, so that a loss entered for one cannot cover for another's.
void compare_streams(Manifest manifest, const std::vector<std::size_t>& sightings, const std::vector<bool>& seen,
                     Comparison& result) {
  struct Account {
    std::vector<std::size_t> sightings;
    std::uint64_t missing = 0;
    std::uint64_t absent = 0;  ///< Owed or not.
    std::uint64_t admitted = 0;
  };
  std::map<std::string, Account> accounts;
  for (const std::size_t position : sightings) {
    accounts[stream_name(manifest[position].sample)].sightings.push_back(position);
  }
  for (std::size_t position = 0; position < manifest.size(); ++position) {
    if (seen[position]) continue;
    Account& account = accounts[stream_name(manifest[position].sample)];
    ++account.absent;
    account.missing += manifest[position].owed ? 1 : 0;
  }
  for (const StreamReport& stream : result.report.streams)
    accounts[stream.name].admitted = stream.lost + stream.set_aside;
  for (const auto& [name, account] : accounts) {
    result.missing += account.missing;
    result.reordered_within_streams += out_of_order(account.sightings);
    result.unaccounted += std::max(account.admitted, account.missing) - std::min(account.admitted, account.absent);
  }
}

}  // namespace

Comparison compare(Manifest manifest, const std::filesystem::path& file, Transport from) {
  std::map<std::pair<std::string, std::int64_t>, std::size_t> position_of;
  for (std::size_t position = 0; position < manifest.size(); ++position) {
    const Sample& sample = manifest[position].sample;
    position_of[{stream_name(sample), sample.stamp.count()}] = position;
  }

  Comparison result;
  const Generator generator;
  std::array<std::shared_ptr<const Codec>, profile.size()> codecs;
  std::ranges::transform(profile, codecs.begin(),
                         [from](const ProfileStream& stream) { return profile_codec(stream.sensor, from); });
  std::vector<bool> seen(manifest.size());
  std::vector<std::size_t> first_sightings;
  const Recording recording(file);
  read_messages(recording, [&](const Row& row) {
    ++result.stored;
    result.stored_bytes += row.payload.size();
    const auto found = position_of.find({std::string(row.stream), std::llround(row.ts * 1e6)});
    if (found == position_of.end()) {
      ++result.corrupt;
      return;
    }
    const Published& message = manifest[found->second];
    if (!is_intact(row, message, *codecs[index_of(message.sample.sensor)], generator, from)) ++result.corrupt;
    if (seen[found->second]) {
      ++result.duplicate;
    } else {
      seen[found->second] = true;
      first_sightings.push_back(found->second);
    }
  });

  Verification verification = recording.verify([](double /*done*/) { throw_if_stopped(); });
  result.problems = std::move(verification.problems);
  const Report& report = result.report = std::move(verification.report);
  if (report.state != State::closed) {
    result.problems.push_back(fmt::format("the run's state is {}{}{}", to_string(report.state),
                                          report.error.empty() ? "" : ": ", report.error));
  }
  compare_streams(manifest, first_sightings, seen, result);
  result.reordered =
      transport::entry_of(from).is_ros2 ? result.reordered_within_streams : out_of_order(first_sightings);
  return result;
}

}  // namespace reel::bench
