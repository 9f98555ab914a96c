#pragma once

// All that commands read comes through here, whatever its format. A further format is one more Input, and one more line
// in the table in input.cpp. Use an input and its readers from one thread at a time. Calls throw Error.

#include <cstddef>
#include <deque>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <set>
#include <stop_token>
#include <string>
#include <vector>

#include "codec/decoder.hpp"
#include "reel/error.hpp"
#include "store/read/reader.hpp"

namespace reel::input {

using Stream = store::PartSetStream;
using store::Reader;

/// An entry of the ledger.
struct Loss {
  std::optional<std::size_t> stream;  ///< Its place, if it is known.
  std::string_view cause;
  std::optional<std::uint64_t> count;
  double first_ts = 0;
  double last_ts = 0;
};

class Input {
 public:
  explicit Input(std::filesystem::path path) : path_(std::move(path)) {}
  virtual ~Input() = default;

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  /// Fit for a message.
  [[nodiscard]] std::string name() const;
  /// It grows, without moving any, when a recording that is being written shows a new stream.
  [[nodiscard]] virtual const std::deque<Stream>& streams() = 0;
  [[nodiscard]] std::vector<store::StreamLabel> labels() { return store::labels_of(streams()); }
  /// Throws Error(not_found) if a pattern selects no stream. A reader does not check that.
  void require_matches(const store::SelectionFilter& filter) { filter.require_matches(labels(), name()); }
  /// For each stream that `filter` takes, a size that is usually enough for any of its decoded messages.
  [[nodiscard]] virtual std::vector<std::size_t> message_sizes(const store::SelectionFilter& filter,
                                                               codec::Decoder& decoder,
                                                               const std::stop_token& stop) = 0;

  /// The input must outlive the reader.
  [[nodiscard]] virtual std::unique_ptr<Reader> read(const Selection& selection, store::ReaderOptions options) = 0;
  /// `options` for passing a selection on: with what was set aside, and with the context from before the window as
  /// repeats. That is the last message of each latched topic, of each tf edge and of each camera's info.
  [[nodiscard]] store::ReaderOptions with_context(const Selection& selection, store::ReaderOptions options);
  /// When the selection's first message arrived, repeats apart. Nothing if it has none.
  [[nodiscard]] std::optional<double> start_time(const Selection& selection, const std::stop_token& stop);
  /// The error for a selection in which `reader` has found no message.
  [[nodiscard]] Error nothing_selected(const Selection& selection, const Reader& reader) const;

  // The ledger as it is at the call. A format without one has nothing to say.

  [[nodiscard]] virtual std::optional<Report> report() { return std::nullopt; }
  /// Enough of the report to say what the input lacks, without a scan of any rows.
  [[nodiscard]] virtual std::optional<Report> ledger() { return std::nullopt; }
  virtual void each_loss(const std::function<void(const Loss&)>& /*visit*/) {}
  /// When the last run ended, in Unix seconds.
  [[nodiscard]] virtual std::optional<double> end_time() { return std::nullopt; }
  /// The sentence on what `ledger` says is missing, for a command that passes on the messages without it.
  [[nodiscard]] std::optional<std::string> shortfall_notice(const std::optional<Report>& ledger) const;

 private:
  /// The places of the streams whose messages hold until they are replaced, and which a window therefore carries in.
  [[nodiscard]] virtual std::set<std::size_t> context_streams() { return {}; }

  std::filesystem::path path_;
};

/// Opens `path` in the format that it turns out to have. After a stop request the input may be incomplete.
[[nodiscard]] std::unique_ptr<Input> open(const std::filesystem::path& path, const std::stop_token& stop = {});
/// Reads every event's header. Damage is thrown by a reader's next(), after the events before it.
[[nodiscard]] std::unique_ptr<Input> open_lcm_log(const std::filesystem::path& path, const std::stop_token& stop);

/// What is known to be missing from a recording, as a clause; nothing if nothing is.
[[nodiscard]] std::optional<std::string> describe_shortfall(const Report& report);

}  // namespace reel::input
