#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "formats/log.hpp"
#include "formats/mcap/format.hpp"

namespace reel::formats::mcap {

/// A file's schema, channel and metadata records. Calls throw Error(limit_exceeded).
class Definitions {
 public:
  /// `file` is its name in errors.
  explicit Definitions(std::string file) : file_(std::move(file)) {}

  /// Takes the body of a schema or a channel record. False if that is malformed, or contradicts an earlier one.
  [[nodiscard]] bool define(Op op, ByteView body);
  /// False if `body` is malformed.
  [[nodiscard]] bool add_metadata(ByteView body);
  void forget_metadata() { metadata_.clear(); }
  /// Gives a place to a channel whose record has not been seen, and may never be.
  std::size_t adopt(std::uint16_t id);

  /// Among the log's channels.
  [[nodiscard]] std::optional<std::size_t> place_of(std::uint16_t id) const noexcept {
    return id < places_.size() && places_[id] != 0 ? std::optional<std::size_t>(places_[id] - 1U) : std::nullopt;
  }
  [[nodiscard]] std::size_t channels() const noexcept { return channels_.size(); }
  [[nodiscard]] bool has_all_schemas() const;

  /// Describes the channels, keeping their totals, and hands over the metadata. Later records are only compared.
  void publish(Log::Contents& contents);
  [[nodiscard]] bool is_published() const noexcept { return published_; }

 private:
  struct Schema {
    std::string name;
    std::string encoding;
    std::string data;

    bool operator==(const Schema&) const = default;
  };
  struct ChannelRecord {
    std::uint16_t id = 0;
    std::uint16_t schema = 0;
    std::string topic;
    std::string encoding;
    Properties metadata;
    bool adopted = false;

    bool operator==(const ChannelRecord&) const = default;
  };

  [[nodiscard]] std::optional<Properties> read_properties(FieldReader& in) const;
  void charge(std::uint64_t bytes);
  void require_room(std::uint64_t bytes) const;
  void describe(const ChannelRecord& record, Channel& channel);
  void take_metadata(Log::Contents& contents) const;

  std::string file_;
  std::map<std::uint16_t, Schema> schemas_;
  std::vector<ChannelRecord> channels_;
  std::vector<std::uint16_t> places_;  ///< By id: one more than the place, or 0.
  Metadata metadata_;
  std::uint64_t bytes_ = 0;
  bool published_ = false;
};

}  // namespace reel::formats::mcap
