#pragma once

// All that commands read comes through here, whatever its format. A further format is one more formats::Log, and one
// more line in the table in open.cpp. Use an input and its readers from one thread at a time. Calls throw Error.

#include <cstddef>
#include <deque>
#include <filesystem>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "codec/decoder.hpp"
#include "msg/schema/type_book.hpp"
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

struct OpenOptions {
  /// Folders of definitions, for types that the input does not describe.
  std::vector<std::filesystem::path> types;
  /// After a request the input may be incomplete.
  std::stop_token stop;
};

class Input {
 public:
  explicit Input(std::filesystem::path path, const OpenOptions& options = {})
      : path_(std::move(path)), folders_(options.types), book_(options.types) {}
  virtual ~Input() = default;

  [[nodiscard]] const std::filesystem::path& path() const { return path_; }
  /// Fit for a message.
  [[nodiscard]] std::string name() const;
  /// For an error that says what it does not hold, where damage may be the reason.
  [[nodiscard]] std::string name_with_damage() const;
  /// It grows, without moving any, when a reader meets a new stream.
  [[nodiscard]] virtual const std::deque<Stream>& streams() = 0;
  [[nodiscard]] std::vector<store::StreamLabel> labels() { return store::labels_of(streams()); }
  /// What the messages of the stream at `place` are read with. It lives as long as the input. A stream without a type
  /// gets the one among OpenOptions::types that its first message has the fingerprint of.
  [[nodiscard]] const msg::MessageType& type_of(std::size_t place);
  /// What makes the same type anew, elsewhere.
  [[nodiscard]] const msg::TypeRecipe& recipe_of(std::size_t place);
  /// The files that its rows lie in, by RowKey::part or by Address::file.
  [[nodiscard]] virtual std::vector<std::filesystem::path> files() = 0;
  /// Whether each writer's last message holds until that writer replaces it.
  [[nodiscard]] virtual bool is_latched(std::size_t place) = 0;
  /// Whether it is a ROS 2 bag or an MCAP file, or a recording with streams from one.
  [[nodiscard]] virtual bool is_ros() = 0;
  /// Throws Error(not_found) if a pattern selects no stream. A reader does not check that.
  void require_matches(const store::SelectionFilter& filter) { filter.require_matches(labels(), name_with_damage()); }
  /// For each stream that `filter` takes, a size that is usually enough for any of its decoded messages.
  [[nodiscard]] virtual std::vector<std::size_t> message_sizes(const store::SelectionFilter& filter,
                                                               codec::Decoder& decoder,
                                                               const std::stop_token& stop) = 0;

  /// The input must outlive the reader.
  [[nodiscard]] virtual std::unique_ptr<Reader> read(const Selection& selection, store::ReaderOptions options) = 0;
  /// What Recording::read() does.
  void visit_rows(const store::RowVisitor& visit, const ReadOptions& options);
  /// What Recording::verify() does.
  [[nodiscard]] virtual Verification verify(const std::function<void(double)>& progress) = 0;
  /// `options` for passing a selection on: with what was set aside, and with the context from before the window as
  /// repeats. That is the last message of each latched topic, of each tf edge and of each camera's info.
  [[nodiscard]] store::ReaderOptions with_context(const Selection& selection, store::ReaderOptions options);
  /// When the selection's first message arrived, repeats apart. Nothing if it has none.
  [[nodiscard]] std::optional<double> start_time(const Selection& selection, const std::stop_token& stop);
  /// The error for a selection in which `reader` has found no message.
  [[nodiscard]] Error nothing_selected(const Selection& selection, const Reader& reader) const;

  // The ledger as it is at the call. A bag or a log has one made up of its contents and its damage, which grows as
  // readers meet more: ask again after reading.

  [[nodiscard]] virtual Report report() = 0;
  /// Enough of the report to say what the input lacks, without a scan of any rows.
  [[nodiscard]] virtual Report ledger() = 0;
  virtual void each_loss(const std::function<void(const Loss&)>& visit) = 0;
  /// The times of arrival at which a part ends badly or does not go on from the one before, which is in no loss.
  [[nodiscard]] virtual std::vector<double> breaks() { return {}; }
  /// Whether stretches of a bag or a log have been skipped so far, or its end is missing.
  [[nodiscard]] virtual bool is_damaged() const { return false; }
  /// For people: each such stretch, and what the file holds that reel does not read.
  [[nodiscard]] virtual std::vector<std::string> notices() { return {}; }
  /// When the last run ended, in Unix seconds.
  [[nodiscard]] virtual std::optional<double> end_time() { return std::nullopt; }
  /// The sentence on what `ledger` says is missing, for a command that passes on the messages without it.
  /// It leaves to notices() what they say.
  [[nodiscard]] std::optional<std::string> shortfall_notice(const Report& ledger) const;

 protected:
  static constexpr std::size_t sample_bytes_max = 4096;

  /// For message_sizes(), where only a first message is known.
  [[nodiscard]] static std::size_t with_headroom(std::size_t bytes) { return bytes + bytes / 4 + 1024; }

 private:
  /// Decoded, and cut off at `sample_bytes_max`. Empty if it is not to be had.
  [[nodiscard]] virtual Bytes first_message(std::size_t place) = 0;
  /// Visits the rows that `options` ask for, by `ts` and then by arrival, until `visit` returns false.
  virtual void read_by_time(const ReadOptions& options, const store::RowVisitor& visit) = 0;

  std::filesystem::path path_;
  std::vector<std::filesystem::path> folders_;
  msg::TypeBook book_;
  std::map<std::size_t, msg::TypeRecipe> recipes_;  ///< By place, as are the types.
  std::map<std::size_t, msg::MessageType> types_;
};

/// Opens `path` in the format that it turns out to have.
[[nodiscard]] std::unique_ptr<Input> open(const std::filesystem::path& path, const OpenOptions& options = {});

/// What is known to be missing from a recording, as a clause; nothing if nothing is.
[[nodiscard]] std::optional<std::string> describe_shortfall(const Report& report);

}  // namespace reel::input
