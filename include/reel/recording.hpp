#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "reel/bytes.hpp"
#include "reel/codec.hpp"
#include "reel/envelope.hpp"
#include "reel/pose.hpp"
#include "reel/report.hpp"
#include "reel/selection.hpp"

namespace reel {

/// One stored row. Its views are valid only during the call that it is passed to.
struct Row {
  std::string_view stream;
  std::string_view topic;  ///< Empty if dimos wrote the stream.
  std::string_view type;
  std::string_view codec;  ///< Of `payload`.
  /// The message's place in the arrival order, from 0. The rows of one tf batch share it. dimos writes none.
  std::optional<std::uint64_t> arrival;
  double ts = 0;            ///< The message's stamp, else its arrival, in Unix seconds.
  double reception_ts = 0;  ///< Its arrival, in Unix seconds; `ts` if the row does not say.
  ByteView payload;         ///< As stored.
  ByteView message;         ///< Decoded, if ReadOptions::decode asks for it.
  std::optional<Pose> pose;
  std::string_view set_aside;  ///< The cause, for a message that was set aside and so has the codec `raw`.
  bool is_number = false;      ///< dimos stored a number, which reads as decimal text with the codec `raw`.
  /// A copy of an earlier message, such as the last tf, carried in as context. It has the next ordinary row's `ts`.
  bool repeat = false;
  bool damaged = false;              ///< Its time and payload, or its pose and tags, do not match their checksum.
  std::optional<Envelope> envelope;  ///< Set for a message that came from ROS 2 or a bag.
};

enum class Order {
  arrival,
  time,  ///< By `ts`, and then by arrival.
};

struct ReadOptions {
  Selection select;
  /// Only rows with `ts_min <= ts < ts_max`.
  double ts_min = -std::numeric_limits<double>::infinity();
  double ts_max = std::numeric_limits<double>::infinity();
  Order order = Order::arrival;
  /// Fill in Row::message. A JPEG becomes `rgb8`. A payload that no codec decodes is an Error.
  bool decode = false;
  /// For the streams whose codec has the same id(). They come before the built-in ones.
  std::vector<std::shared_ptr<const Codec>> codecs;
  /// Also visit the messages that were set aside.
  bool set_aside = false;
  /// At the end of a recording that is being written, wait for more until its run ends. Only in arrival order.
  /// A stream to select may then still be to come. dimos marks no end, so only `stop` ends the wait for its files.
  /// A crash ends it as a close does: Recording::report() then says which it was.
  bool follow = false;
  /// If set, is called now and then with the fraction done.
  std::function<void(double)> progress;
  /// Makes read() return, within a tenth of a second if it is waiting. Any thread may request it.
  std::stop_token stop;
};

/// A stretch of a recording, in the words of the command's flags of the same names. Any may be empty. A plain value.
struct Window {
  std::string start;  ///< Such as `90s`, `1:30`, `14:05:30`, `2027-01-01T14:05:30Z` or a Unix time.
  std::string duration;
  std::string end;
  std::string around;  ///< A mark's text or number, or a time. In place of the three above.
  std::string before;  ///< 10 s each, if empty.
  std::string after;
};

struct Verification {
  Report report;
  std::uint64_t rows_checked = 0;  ///< Rows whose checksum was compared.
  /// Where the file contradicts its checksums, its order or its ledger; empty if it is sound.
  /// Losses that the ledger admits are in `report`, not here.
  std::vector<std::string> problems;
};

/// Reads a recording made by reel or dimos, finished or not, and never changes it. A folder reads as one recording:
/// its `.db` files, in the order of their names, where numbers count by value. So does the output of a run that was
/// split, which names no file. The report says if parts are missing, or if the files do not belong together.
/// It also reads an MCAP file, a ROS 2 bag and an LCM log, which cannot be followed. Their damage is skipped, and is in
/// the report once it has been met, as the cause `input_damaged`.
/// Use from one thread at a time. Every call blocks on the disk, sees one consistent snapshot of each file unless it
/// follows, and throws Error. Only read() can be cancelled.
class Recording {
 public:
  explicit Recording(const std::filesystem::path& file);
  Recording(Recording&& other) noexcept;
  Recording& operator=(Recording&& other) noexcept;
  ~Recording();

  /// Reads the ledger's totals, so its cost does not grow with the file, except for the rows that dimos wrote, and
  /// for a bag or a log without a summary.
  [[nodiscard]] Report report() const;
  /// The stream's message type and all that it refers to, in LCM's type language or as its bag had it. Empty if the
  /// file does not have it.
  [[nodiscard]] std::string schema(std::string_view stream) const;
  /// That window of all streams, for read(), play() or cut(). Marks and times of day take a walk over the rows. If a
  /// word can mean several times, the Error(invalid_argument) names them.
  [[nodiscard]] Selection select(const Window& window) const;
  /// Calls `visit` for each row, until it returns false. One payload is in memory at a time.
  void read(const std::function<bool(const Row&)>& visit, const ReadOptions& options = {}) const;
  /// Reads the whole file. `progress`, if set, is called now and then with the fraction done.
  [[nodiscard]] Verification verify(const std::function<void(double)>& progress = {}) const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace reel
