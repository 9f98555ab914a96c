#include "export/report/sampler.hpp"

#include <algorithm>
#include <cassert>
#include <cmath>

#include <fmt/format.h>

#include "msg/sensors/unread_pictures.hpp"
#include "store/read/command_streams.hpp"

namespace reel::exports {
namespace {

constexpr std::uint64_t skew_samples = 150;
constexpr std::uint64_t path_samples = 1500;
constexpr std::uint64_t thumbnails_per_stream = 6;
constexpr std::size_t picture_streams_max = 24;
constexpr double same_time_s = 1e-6;  // Two roundings of one time to a double.

/// Whether the `index`th of `count` is among `samples` that are spread evenly from the first to the last.
bool is_sampled(std::uint64_t index, std::uint64_t count, std::uint64_t samples) {
  assert(index < count);
  return index == 0 || index * (samples - 1) / (count - 1) != (index - 1) * (samples - 1) / (count - 1);
}

double extent_of(const std::vector<Point>& path) {
  if (path.size() < 2) return 0;
  const auto [left, right] = std::ranges::minmax(path, {}, &Point::x);
  const auto [bottom, top] = std::ranges::minmax(path, {}, &Point::y);
  return std::hypot(right.x - left.x, top.y - bottom.y);
}

}  // namespace

msg::Hold hold_of(input::Input& input, std::size_t place) {
  const StreamReport& about = input.streams()[place].about;
  return msg::hold_of(about.topic.empty() ? about.name : about.topic, input.is_latched(place));
}

void Sampler::add_stream(std::size_t place) {
  const input::Stream& stream = input_.streams()[place];
  Samples& samples = streams_[place] = {.name = stream.about.name};
  if (!decoder_.knows(stream.about.codec)) return;
  const msg::MessageType& type = samples.type = input_.type_of(place);
  if (type.is_tf()) samples.hold = hold_of(input_, place);
  samples.has_own_pose = samples.type.has_pose() && !store::looks_like_command(stream.label());
  if (stream.rows == 0 && !type.has_picture()) return;
  samples.shows_pictures = type.has_picture() && picture_streams_++ < picture_streams_max;
  samples.notice = type.notice();
  if (const std::string why = msg::why_pictures_are_unread(type); !why.empty()) {
    samples.notice = "no preview, because " + why;
  } else if (type.has_picture() && !samples.shows_pictures) {
    samples.notice =
        fmt::format("no preview, because a page shows {} cameras; choose them with --stream", picture_streams_max);
  }
}

void Sampler::sample(input::Reader& reader, const store::Item& item, std::uint64_t index, StreamSurvey& result) {
  const auto found = streams_.find(item.key.stream);
  if (found == streams_.end()) return;
  Samples& samples = found->second;
  const Row& row = *item.row;
  const bool for_path = is_sampled(index, result.messages, path_samples);
  const bool for_picture = samples.shows_pictures && is_sampled(index, result.messages, thumbnails_per_stream);
  if (for_path && row.pose && msg::is_finite(*row.pose)) samples.row_path.push_back({row.pose->x, row.pose->y});
  if (samples.type.schema() != nullptr && (index == 0 || for_picture || (for_path && samples.has_own_pose))) {
    look_inside(samples, reader, item, for_picture ? &result.thumbnails : nullptr);
  }
  // The rows of a recording have their poses already.
  if (samples.type.is_tf() && item.cursor == nullptr) {
    tf_path_.add(samples.type, reader.load().payload, samples.hold, item.time);
    if (for_path && samples.hold != msg::Hold::for_ever) tf_path_.sample();
  }
  // Without a stamp, a row's time is its arrival.
  const bool knows_reception = item.cursor == nullptr || item.cursor->knows_reception();
  const double skew = row.ts - row.reception_ts;
  if (samples.stamped && !result.has_odd_stamps && knows_reception && (skew != 0 || samples.stamped_on_arrival) &&
      std::isfinite(skew) && is_sampled(index, result.messages, skew_samples)) {
    result.skew.push_back({os::to_seconds(item.elapsed), skew});
  }
}

void Sampler::look_inside(Samples& samples, input::Reader& reader, const store::Item& item,
                          std::vector<Thumbnail>* thumbnails) {
  try {
    const Row row = reader.load();
    if (row.damaged) {
      throw Error(Errc::damaged, fmt::format("row {} of {} does not match its checksum", item.key.id, row.stream));
    }
    const ByteView message = decoder_.decode(row.stream, row.codec, row.payload);
    const bool has_stamp = samples.type.stamp(message).ts.has_value();
    // reel's own rows tell by their two times. dimos times a row without a stamp by when it wrote it.
    samples.stamped = samples.stamped || !row.topic.empty() || has_stamp;
    samples.stamped_on_arrival = has_stamp && std::abs(row.ts - row.reception_ts) < same_time_s;
    const std::optional<Pose> pose = samples.has_own_pose ? samples.type.pose(message) : std::nullopt;
    if (pose && msg::is_finite(*pose)) samples.own_path.push_back({pose->x, pose->y});
    if (thumbnails == nullptr) return;
    Thumbnail& thumbnail = thumbnails->emplace_back(make_thumbnail(samples.type.picture(message)));
    thumbnail.time = os::to_seconds(item.elapsed);
    if (thumbnail.jpeg.empty() && samples.notice.empty()) samples.notice = thumbnail.caption;
  } catch (const Error& error) {
    if (error.code() != Errc::damaged && error.code() != Errc::not_found) throw;
    if (error.code() == Errc::damaged && damage_.size() < 5) damage_.emplace_back(error.what());
  }
}

/// The trajectory is odometry if there is any, else the poses that move furthest.
void Sampler::finish(Survey& survey) {
  survey.damage = std::move(damage_);
  survey.trajectory = tf_path_.trajectory();
  std::pair best(false, survey.trajectory ? extent_of(survey.trajectory->points) : -1.0);
  for (const auto& [place, samples] : streams_) {
    if (!samples.notice.empty()) survey.notices.push_back(fmt::format("{}: {}", samples.name, samples.notice));
    for (const bool own : {false, true}) {
      const std::vector<Point>& path = own ? samples.own_path : samples.row_path;
      const bool is_odometry = own && samples.type.is_odometry();
      // A few poses in messages are more likely goals or detections than the robot's way, and tf mixes its edges.
      if (path.size() < (own && !is_odometry ? 10U : 2U) || (own && samples.type.is_tf())) continue;
      const std::pair rank(is_odometry, extent_of(path));
      if (!std::isfinite(rank.second) || rank <= best) continue;
      best = rank;
      survey.trajectory = {fmt::format("the poses {} {}", own ? "in the messages of" : "stored with", samples.name),
                           path};
    }
  }
}

}  // namespace reel::exports
