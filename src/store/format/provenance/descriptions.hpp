#pragma once

// A stream's description: its schemas in `_reel_schemas`, and the rest in `_reel_descriptions`, which a file lacks if
// it would be empty. Streams go by their ids in the ledger.

#include <cstdint>
#include <string_view>

#include "msg/schema/description.hpp"
#include "reel/report.hpp"
#include "sqlite/database.hpp"

namespace reel::store {

/// With the newest schema as `schema`.
[[nodiscard]] msg::Description read_description(const sqlite::Database& database, std::int64_t stream);

/// Adds what `run` says of a stream of `type` to what the file has. Call it in a write transaction.
void write_description(const sqlite::Database& database, std::int64_t run, std::int64_t stream, std::string_view type,
                       const msg::Description& description);

/// Adds what a later run or part says of the same stream. No schema and no offered QoS is lost.
void add_description(msg::Description& whole, const msg::Description& later);

/// Fills in the encoding and the type's version of `stream`, which has its type.
void identify(StreamReport& stream, const msg::Description& description);

}  // namespace reel::store
