#pragma once

#include <cstdint>
#include <span>

#include "sqlite/database.hpp"
#include "store/write/writer.hpp"

namespace reel::store {

/// Shows rows in memory to SQL as the table `_reel_feed`, so that one statement inserts them all. Starting a statement,
/// binding its values and finding the table's end cost more than storing a small row does.
///
/// It has the columns of a stream's table, of its `_blob` table and of `_reel_set_aside`. It is part of the connection
/// only, never of the file.
class RowFeed {
 public:
  /// Whether the table gives a payload, or only as many zeros, which SQLite makes no copy of.
  enum class Data { payloads, zeros };

  /// `database` must outlive it, and it must outlive the statements that use the table.
  explicit RowFeed(const sqlite::Database& database);
  RowFeed(const RowFeed&) = delete;
  RowFeed& operator=(const RowFeed&) = delete;
  ~RowFeed();

  /// Runs `statement` while the table holds `rows`, whose ids count up from `first_id`.
  void run(sqlite::Statement& statement, std::span<const NewRow* const> rows, std::int64_t first_id,
           Data data = Data::payloads);

  struct Content {
    std::span<const NewRow* const> rows;
    std::int64_t first_id = 0;
    Data data = Data::payloads;
  };

 private:
  const sqlite::Database& database_;
  Content content_;
};

}  // namespace reel::store
