// A row's tags, as JSON text or as SQLite's JSONB.

#include <cmath>

#include "fuzz.hpp"
#include "store/format/tags.hpp"

std::vector<reel::Bytes> reel::fuzz::seeds() {
  return {bytes(R"({"a": [1, {"reception_ts": 2}], "b\"": "}", "reception_ts" : 1700000000.25})"),
          bytes("\xcc\x19\x17k\x2b\x13"
                "7\xc7\x0creception_ts\x45"
                "12.5"),
          bytes("\x0c")};
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using namespace reel;
  if (const std::optional<double> ts = store::reception_ts_of(fuzz::text(fuzz::view(data, size)))) {
    fuzz::require(std::isfinite(*ts), "a time is finite");
    fuzz::require(store::reception_ts_of(store::TagsText(*ts).view()) == ts, "a time reads back exactly");
  }
  return 0;
}
