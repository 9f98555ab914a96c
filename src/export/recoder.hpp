#pragma once

#include <cstddef>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "codec/decoder.hpp"
#include "input/input.hpp"
#include "reel/export.hpp"
#include "store/edit/assembler.hpp"

namespace reel::exports {

/// Gives the rows of a recording the codecs that the settings ask for. Failures throw Error.
class Recoder {
 public:
  /// Both must outlive it.
  Recoder(input::Input& input, const ExportOptions& options);

  /// The streams so far that get another codec, by their places. It adds to `notices` those that cannot.
  [[nodiscard]] const std::map<std::size_t, store::Assembler::Recoding>& plan(std::vector<std::string>& notices);
  /// The new payload of `row`, until the next call. Nothing if it stays as it is.
  [[nodiscard]] std::optional<ByteView> recode(const store::Item& item, const Row& row);

 private:
  input::Input& input_;
  const ExportOptions& options_;
  codec::Decoder decoder_;
  std::size_t planned_ = 0;
  std::map<std::size_t, store::Assembler::Recoding> recodings_;
  std::map<std::size_t, std::shared_ptr<const Codec>> codecs_;
  Bytes payload_;
};

}  // namespace reel::exports
