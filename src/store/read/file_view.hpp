#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "msg/schema/description.hpp"
#include "reel/report.hpp"
#include "sqlite/database.hpp"

namespace reel::store {

struct StoredStream {
  /// Its id in `_reel_streams`. Empty for a stream that dimos made, whose `totals` are only its description.
  std::optional<std::int64_t> id;
  StreamReport totals;
  std::string python_class;
  std::int64_t last_id = 0;      ///< `totals` count the rows up to this one. dimos added any later ones.
  std::uint64_t adopted = 0;     ///< How many of the counted rows dimos wrote,
  double adopted_s = 0;          ///< and the time that those span.
  bool blobs_elsewhere = false;  ///< dimos keeps its payloads outside this file.
};

/// A recording as of one instant, through a connection that changes nothing but a WAL's index. It holds up a
/// recorder's checkpoints, so keep it no longer than needed. Failures throw Error.
class FileView {
 public:
  /// Whether the caller itself has claimed the file, and so knows that no recorder is writing it.
  enum class Claim { unknown, ours };
  /// What a report makes of a damaged table that the ledger can speak for.
  enum class OnDamage { fail, skip };

  /// `file` is resolved. Unless claimed, a first part is found by its old name too: see name_now().
  explicit FileView(const std::filesystem::path& file, Claim claim = Claim::unknown);

  [[nodiscard]] const sqlite::Database& database() const { return *database_; }
  /// By the header of the database itself.
  [[nodiscard]] bool is_in_wal_mode() const;
  /// Whether a recorder had claimed the file when this was made.
  [[nodiscard]] bool is_live() const { return claimed_; }
  /// False for a file that only dimos has written.
  [[nodiscard]] bool has_ledger() const { return has_ledger_; }
  [[nodiscard]] const std::vector<StoredStream>& streams() const { return streams_; }
  /// The ledger's streams that dimos has since dropped or made anew, by id, with the number of messages that reel had
  /// stored in their rows. What else the ledger says of them no longer counts.
  [[nodiscard]] const std::map<std::int64_t, std::uint64_t>& dropped() const { return dropped_; }
  /// One past the file's last arrival number.
  [[nodiscard]] std::uint64_t end_arrival() const;
  /// With the stream's newest schema.
  [[nodiscard]] msg::Description description(const StoredStream& stream) const;

  /// What the ledger says, with an item for each of streams().
  [[nodiscard]] Report ledger() const;
  /// The ledger, the rates, and a scan of the rows that the ledger does not count.
  [[nodiscard]] Report report(OnDamage on_damage = OnDamage::fail) const;

  /// Throws Error(in_use) if a program that this connection cannot hold back has opened the file since it began. What
  /// was read before a call that returns is of one instant.
  void require_undisturbed() const;
  [[nodiscard]] bool is_undisturbed() const;
  /// Runs `read`, and checks the same before its result or its error counts.
  void undisturbed(const std::function<void()>& read) const;

  /// The error for a file that contradicts its format.
  [[nodiscard]] Error damaged(const std::string& what) const;

 private:
  [[nodiscard]] bool has_recorder() const;
  void open();
  void connect();
  void begin();
  void check_format();
  void check_length() const;
  void list_streams();
  void list_ledger_streams(std::vector<StoredStream>& listed);

  std::filesystem::path file_;
  Claim claim_;
  bool claimed_ = false;
  std::optional<sqlite::Database> database_;
  std::vector<std::filesystem::path> absent_;  ///< The sidecars that the overlay stands in for.
  bool has_ledger_ = false;
  std::vector<StoredStream> streams_;
  std::map<std::int64_t, std::uint64_t> dropped_;
};

}  // namespace reel::store
