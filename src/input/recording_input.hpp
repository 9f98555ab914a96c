#pragma once

#include <set>

#include "input/input.hpp"

namespace reel::input {

/// By a file's first bytes, unless its name or its parts tell.
[[nodiscard]] bool is_recording(const std::filesystem::path& path);
/// Throws the Error that open() would for a file in no format that reel reads, without reading a sound one.
void require_known_format(const std::filesystem::path& path);
/// For a command that would change the file. Throws Error(invalid_argument), with `advice`, if it is a bag or a log.
void refuse_other_formats(const std::filesystem::path& path, std::string_view advice);
/// A recording by reel or dimos, in one file or in parts. It opens nothing before a call needs it.
class RecordingInput final : public Input {
 public:
  using Input::Input;

  /// For copying rows and the ledger column by column.
  [[nodiscard]] store::PartSet& part_set() { return part_set_ ? *part_set_ : part_set_.emplace(path()); }

  [[nodiscard]] const std::deque<Stream>& streams() override { return part_set().streams(); }
  [[nodiscard]] std::vector<std::filesystem::path> files() override { return part_set().parts(); }
  [[nodiscard]] bool is_latched(std::size_t place) override;
  [[nodiscard]] bool is_ros() override;
  [[nodiscard]] std::vector<std::size_t> message_sizes(const store::SelectionFilter& filter, codec::Decoder& decoder,
                                                       const std::stop_token& stop) override;
  [[nodiscard]] std::unique_ptr<Reader> read(const Selection& selection, store::ReaderOptions options) override;
  [[nodiscard]] Verification verify(const std::function<void(double)>& progress) override;
  [[nodiscard]] Report report() override;
  [[nodiscard]] Report ledger() override;
  void each_loss(const std::function<void(const Loss&)>& visit) override;
  [[nodiscard]] std::vector<double> breaks() override;
  [[nodiscard]] std::optional<double> end_time() override;

 private:
  [[nodiscard]] Bytes first_message(std::size_t place) override;
  void read_by_time(const ReadOptions& options, const store::RowVisitor& visit) override;

  std::optional<store::PartSet> part_set_;
  std::optional<std::set<std::size_t>> latched_;
};

}  // namespace reel::input
