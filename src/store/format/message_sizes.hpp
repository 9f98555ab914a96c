#pragma once

// What a stream's rows decode to, which the ledger counts for the sake of its compression ratio.

#include <cstdint>
#include <memory>
#include <string_view>

#include "reel/bytes.hpp"
#include "reel/report.hpp"

namespace reel::codec {
class BuiltIn;
}

namespace reel::store {

/// Measures the payloads of one codec by their first bytes.
class MessageSizer {
 public:
  explicit MessageSizer(std::string_view codec = {});

  /// 0 if they do not tell, or reel lacks the codec.
  [[nodiscard]] std::uint64_t operator()(ByteView payload) const;

 private:
  std::shared_ptr<const codec::BuiltIn> codec_;
};

/// Rows that are stored as they came need no measuring, whoever wrote them.
void infer_message_bytes(StreamReport& stream);

}  // namespace reel::store
