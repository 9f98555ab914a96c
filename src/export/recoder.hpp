#pragma once

#include <cstddef>
#include <deque>
#include <future>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "async/pool.hpp"
#include "codec/decoder.hpp"
#include "input/input.hpp"
#include "reel/export.hpp"
#include "store/edit/assembler.hpp"

namespace reel::exports {

/// Gives the rows of a recording the codecs that the settings ask for. Failures throw Error.
///
/// A row is copied while the caller's reader stands at it. So that built-in codecs can work on several at once, a
/// second reader runs ahead of that one, and hands large rows to a pool.
class Recoder {
 public:
  /// Both must outlive it.
  Recoder(input::Input& input, const ExportOptions& options);

  /// The streams so far that get another codec, by their places. It adds to `notices` those that cannot.
  [[nodiscard]] const std::map<std::size_t, store::Assembler::Recoding>& plan(std::vector<std::string>& notices);
  /// Call it for each selected row in turn. The new payload, until the next call; nothing if it stays as it is.
  [[nodiscard]] std::optional<ByteView> recode(const store::Item& item, const Row& row);
  /// Once all streams are planned: says so if `compact` has found no stream to change.
  void finish(std::vector<std::string>& notices) const;

 private:
  struct Target {
    std::shared_ptr<const Codec> codec;
    msg::MessageType type;
    bool is_built_in = false;  ///< Its old codec too, so that recoding calls no user code.
  };
  struct Job {
    store::RowKey row;
    std::size_t bytes = 0;
    std::future<Bytes> payload;
  };

  /// Null if the stream at `place` is to keep its codec.
  [[nodiscard]] std::shared_ptr<const Codec> choose_codec(std::size_t place);
  [[nodiscard]] const Target* target_of(const store::Item& item) const;
  void read_ahead();

  input::Input& input_;
  const ExportOptions& options_;
  codec::Decoder decoder_;
  std::size_t planned_ = 0;
  bool has_compacted_ = false;
  std::map<std::size_t, store::Assembler::Recoding> recodings_;
  std::map<std::size_t, Target> targets_;
  Bytes payload_;

  std::unique_ptr<input::Reader> ahead_;  ///< From the first large row on, until its end.
  std::ptrdiff_t lead_ = 0;               ///< By how many rows it is ahead.
  std::deque<Job> jobs_;
  std::size_t job_bytes_ = 0;
  std::optional<async::Pool> pool_;  // Last: its tasks use the targets.
};

}  // namespace reel::exports
