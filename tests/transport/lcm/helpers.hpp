#pragma once

#include <map>
#include <string>
#include <vector>

#include "support/support.hpp"
#include "transport/lcm/frame.hpp"
#include "transport/source.hpp"

namespace reel::transport::lcm {

/// Counts by "cause" or "cause topic". A loss of unknown size is there with 0.
using Losses = std::map<std::string, std::uint64_t>;

/// All that a source has said.
struct Heard {
  std::vector<std::string> channels;
  std::vector<Bytes> payloads;
  std::vector<os::Time> times;
  Losses lost;
  std::vector<os::Time> loss_times;
  std::vector<std::string> notices;

  /// False for the empty event.
  bool add(const Event& event) {
    if (const auto* sample = std::get_if<Sample>(&event)) {
      EXPECT_FALSE(sample->origin);
      channels.push_back(std::string(sample->topic) + (sample->type.empty() ? "" : " " + std::string(sample->type)));
      payloads.emplace_back(sample->payload.begin(), sample->payload.end());
      times.push_back(sample->time);
    }
    if (const auto* gap = std::get_if<Gap>(&event)) {
      lost[gap->topic.empty() ? gap->cause : gap->cause + " " + gap->topic] += gap->count;
      EXPECT_TRUE(gap->time) << gap->cause;
      loss_times.push_back(gap->time.value_or(os::Time()));
    }
    if (const auto* notice = std::get_if<Notice>(&event)) notices.push_back(notice->text);
    return !std::holds_alternative<std::monostate>(event);
  }
};

inline std::vector<Bytes> datagrams(std::uint32_t sequence, std::string_view channel, ByteView payload,
                                    std::size_t datagram_bytes = datagram_bytes_max) {
  std::vector<Bytes> all;
  for (const Frame& each : frame(sequence, channel, payload, datagram_bytes)) {
    Bytes& datagram = all.emplace_back(each.head);
    datagram.insert(datagram.end(), each.data.begin(), each.data.end());
  }
  return all;
}

}  // namespace reel::transport::lcm
