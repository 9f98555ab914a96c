#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "formats/log.hpp"
#include "input/carried_ledger.hpp"
#include "input/input.hpp"
#include "store/format/stream_names.hpp"

namespace reel::input {

/// A bag or a log. Its channels of one topic, type and definition are one stream, whose payloads are the messages as
/// they were sent.
class LogInput final : public Input {
 public:
  LogInput(std::filesystem::path path, const OpenOptions& options, std::unique_ptr<formats::Log> log, bool is_ros);

  [[nodiscard]] const std::deque<Stream>& streams() override;
  [[nodiscard]] std::vector<std::filesystem::path> files() override {
    return log_->contents().members.empty() ? std::vector{path()} : log_->contents().members;
  }
  [[nodiscard]] bool is_latched(std::size_t place) override;
  [[nodiscard]] bool is_ros() override { return is_ros_; }
  [[nodiscard]] std::vector<std::size_t> message_sizes(const store::SelectionFilter& filter, codec::Decoder& decoder,
                                                       const std::stop_token& stop) override;
  [[nodiscard]] std::unique_ptr<Reader> read(const Selection& selection, store::ReaderOptions options) override;
  [[nodiscard]] Verification verify(const std::function<void(double)>& progress) override;

  /// By what the file told when it was opened, until a reader has come to its end. Its times are those of reception.
  [[nodiscard]] Report report() override;
  [[nodiscard]] Report ledger() override { return report(); }
  void each_loss(const std::function<void(const Loss&)>& visit) override;
  [[nodiscard]] bool is_damaged() const override { return !log_->contents().damage.empty(); }
  [[nodiscard]] std::vector<std::string> notices() override;

 private:
  class MessageReader;

  /// What a reader counted from the start to the end.
  struct Tally {
    std::vector<StreamReport> streams;  ///< By place; only the totals of rows.
    double duration_s = 0;
  };

  /// A stream's first message.
  struct Sample {
    std::size_t size = 0;
    Bytes start;
  };

  /// What a stream has beyond its description.
  struct Group {
    std::vector<std::size_t> channels;
    std::optional<Sample> sample;
  };

  [[nodiscard]] Bytes first_message(std::size_t place) override;
  void read_by_time(const ReadOptions& options, const store::RowVisitor& visit) override;

  void add_channel(const formats::Channel& channel);
  [[nodiscard]] std::size_t place_of(std::size_t channel);
  /// Null if the stream has no message, or if finding it would take the search past `bytes_max` of the file's messages.
  [[nodiscard]] const Sample* sample_of(std::size_t place, std::uint64_t bytes_max);
  [[nodiscard]] std::vector<std::string> damage_texts(std::size_t count_max) const;

  std::unique_ptr<formats::Log> log_;
  bool is_ros_;
  bool may_be_compressed_ = is_ros_;  ///< Until a first message has shown that rosbag2 did not compress each.
  std::stop_token stop_;
  CarriedLedger carried_;
  std::deque<Stream> streams_;
  std::deque<Group> groups_;         ///< By place.
  std::vector<std::size_t> places_;  ///< By channel.
  std::map<std::pair<std::string, std::string>, std::vector<std::size_t>> by_topic_and_type_;
  store::StreamNames names_;
  std::optional<Tally> tally_;

  std::unique_ptr<formats::Walk> search_;  ///< For samples. It goes on where it was, so that all take one pass.
  std::uint64_t searched_bytes_ = 0;
  bool is_searched_ = false;
};

/// For one of Input::files(). Null unless it is a bag's or a log's.
[[nodiscard]] std::unique_ptr<formats::Picker> open_log_picker(const std::filesystem::path& file);

/// Unix nanoseconds as seconds, without the rounding that the whole number would take first.
[[nodiscard]] inline double seconds_of(std::int64_t ns) {
  constexpr std::int64_t second = 1'000'000'000;
  const std::int64_t whole = ns / second;
  return static_cast<double>(whole) + static_cast<double>(ns % second) / 1e9;
}

}  // namespace reel::input
