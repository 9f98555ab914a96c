// The pages of a SQLite database, as its "Database File Format" describes them. A bag is not read through SQL: that
// ends at the first bad page, fills a torn message with zeros, and takes a lock that makes a running rosbag2 fail.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <string>

#include "os/file/fd.hpp"
#include "reel/bytes.hpp"
#include "sqlite/database.hpp"

namespace reel::formats::db3 {

/// Pages count from 1. Where the WAL has a page, its newest version counts, committed or not. Calls throw Error.
class Pages {
 public:
  /// Looks at no more of the WAL than `wal_bytes_max`.
  explicit Pages(const std::filesystem::path& file, std::uint64_t wal_bytes_max = UINT64_MAX);

  /// The usable bytes of a page: fewer if the file ends within it, and none if there is no such page. Valid until the
  /// next call. `ahead` is how many of the following pages will probably be asked for next.
  [[nodiscard]] ByteView page(std::uint32_t number, std::uint64_t ahead = 0);

  [[nodiscard]] const std::string& name() const { return file_.name(); }
  [[nodiscard]] std::size_t usable_bytes() const { return usable_bytes_; }
  /// Of the pages that are there, whole or not.
  [[nodiscard]] std::uint32_t count() const { return count_; }
  [[nodiscard]] std::uint64_t capacity() const { return std::uint64_t{count_} * usable_bytes_; }
  [[nodiscard]] std::uint32_t first_free_trunk() const { return first_free_trunk_; }
  [[nodiscard]] std::uint64_t file_bytes() const { return file_bytes_; }
  /// It is shorter than its header says.
  [[nodiscard]] bool is_torn() const { return is_torn_; }
  /// A transaction was under way, or the WAL is damaged.
  [[nodiscard]] bool is_unfinished() const { return is_unfinished_; }
  /// It is longer than its header says.
  [[nodiscard]] bool has_surplus() const { return has_surplus_; }

 private:
  void read_wal(const std::filesystem::path& path, std::uint64_t bytes_max);
  void read_file(std::size_t bytes, std::uint64_t offset);

  sqlite::Database file_;  ///< Only for its descriptor, whose closing leaves this process's locks alone.
  std::uint64_t file_bytes_ = 0;
  std::size_t page_bytes_ = 0;
  std::size_t usable_bytes_ = 0;
  std::uint32_t count_ = 0;
  std::uint32_t first_free_trunk_ = 0;
  bool is_torn_ = false;
  bool is_unfinished_ = false;
  bool has_surplus_ = false;

  os::Fd wal_;
  std::uint64_t salt_ = 0;
  std::map<std::uint32_t, std::uint64_t> frames_;  ///< The offset of each page's newest.
  Bytes frame_;

  Bytes window_;
  std::uint64_t window_offset_ = 0;
  std::size_t window_bytes_ = 0;
};

}  // namespace reel::formats::db3
