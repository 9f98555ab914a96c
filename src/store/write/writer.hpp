#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "reel/bytes.hpp"
#include "reel/envelope.hpp"
#include "reel/error.hpp"
#include "reel/recorder_options.hpp"
#include "reel/report.hpp"
#include "store/write/existing_file.hpp"

namespace reel::store {

class Cursor;
class PartNumbers;

/// SQLite takes no row above a billion bytes; this leaves room for the other columns. A larger payload fails its batch.
inline constexpr std::uint64_t payload_bytes_max = 999'000'000;

/// A publisher's id and its number for a message.
struct Origin {
  std::uint64_t publisher = 0;
  std::uint64_t sequence = 0;
};

struct NewRow {
  const Stream* stream = nullptr;
  /// From Writer::first_arrival(), without gaps. Consecutive rows with one number are one tf message, in one batch.
  std::uint64_t arrival = 0;
  double ts = 0;  ///< Not NaN, which SQLite cannot store.
  double reception_ts = 0;
  ByteView payload;
  std::uint64_t checksum = 0;  ///< checksum(ts, payload).
  std::optional<Origin> origin;
  std::optional<Pose> pose;   ///< Finite.
  bool pose_missing = false;  ///< It should have had one.
  /// If set, the payload is unencoded and goes to the side table instead, with this cause and text.
  std::string_view set_aside_cause;
  std::string_view set_aside_reason;
  std::optional<Envelope> envelope;
  bool latched = false;  ///< It holds until its stream's next.
  bool repeat = false;   ///< A copy of an earlier message, and the only row of its arrival number.
  /// For a row of another file, in place of `origin`, `pose`, `pose_missing` and `set_aside_reason`: the copy gets
  /// those, its tags, its value and its second checksum as they are stored there, whatever their types.
  /// That holds for its envelope and writer too.
  const Cursor* copy_of = nullptr;
  std::uint64_t writer = 0;  ///< Of a latched row, as in Item.
};

struct NewLoss {
  const Stream* stream = nullptr;  ///< Null if unknown.
  std::string_view cause;
  std::uint64_t count = 0;  ///< 0 if unknown, which makes the recording's loss inexact.
  double ts = 0;
  std::optional<Origin> first;    ///< Of `count` consecutive messages, where known.
  std::optional<double> last_ts;  ///< For one that spans a time from `ts` on.
};

/// A publisher's last message that an earlier part accounts for.
struct Position {
  const Stream* stream = nullptr;
  Origin last;
};

/// One transaction.
struct Batch {
  std::span<const NewRow> rows;
  std::span<const NewLoss> losses;
  double duration_s = 0;  ///< How long the run has been recording.
  std::span<const RunEvent> events;
  double sync_lag_max_s = 0;  ///< Over the run so far.
  std::span<const Position> positions;
  std::span<const Stream* const> streams;  ///< To be in the file, rows or not.
};

struct WriterOptions {
  OnExisting on_existing = OnExisting::backup;
  std::string vfs;  ///< The name of a registered SQLite VFS; empty for the default one.
  std::optional<std::size_t> keep_backups;
  bool loss_exact = true;  ///< False if a source can lose messages without knowing.
  Storage storage = Storage::shared;
  std::uint64_t checkpoint_bytes = std::uint64_t{8} << 20;  ///< How much WAL may gather.
  std::map<std::string, std::string> notes;
  KnownPublishers earlier_publishers;  ///< Those of the parts before this file.
  /// The size of the largest file that the disk takes, before which a recorder goes on in a new part. Unset, the file
  /// system says.
  std::optional<std::uint64_t> file_bytes_max;
  std::optional<double> start_ts;  ///< When the run began, if not now.
};

/// How a recording stands on its disk.
struct DiskUse {
  std::uint64_t free_bytes = 0;   ///< On its file system, with what the file has allocated ahead.
  std::uint64_t total_bytes = 0;  ///< The size of that; 0 if it does not say.
  std::uint64_t wal_bytes = 0;    ///< Committed, and still to be copied into the database.
  bool held_by_reader = false;    ///< Another connection kept the last checkpoint from finishing.
};

enum class Commit { done, locked };

/// Writes one recording through one connection. Use from one thread at a time; every call blocks on the disk.
/// Failures throw Error(write_failed) or Error(no_space) with SQLite's and the system's reason.
class Writer {
 public:
  /// Claims `file`, deals with an existing one, and durably starts a run in state `recording`. Throws, having touched
  /// nothing, if another recorder has claimed it (in_use), or if it is to be continued and is no sound recording.
  Writer(const std::filesystem::path& file, const WriterOptions& options);
  /// Without close(), leaves the run unclean.
  ~Writer();

  // What the file held before this run. These never change, and any thread may call them at any time.
  [[nodiscard]] const ExistingFile& existing() const;
  /// The arrival number of this run's first message.
  [[nodiscard]] std::uint64_t first_arrival() const { return existing().end_arrival; }
  /// Where each publisher left off. Empty unless appending.
  [[nodiscard]] const KnownPublishers& publishers() const { return existing().publishers; }

  /// Stores rows, losses and the ledger's totals, all or nothing. Never waits for another connection's lock: `locked`
  /// means that nothing was written, and the same batch can be offered again. Under Storage::exclusive it is never
  /// locked out, and what it stores is on the device when it returns.
  [[nodiscard]] Commit commit(const Batch& batch);
  /// Notes that these parts of the recording are deleted, or about to be, in a transaction of its own.
  [[nodiscard]] Commit note_removed(const PartNumbers& parts);
  /// Puts all that is committed on the device. After a failed sync every later one fails too.
  void sync();
  /// Throws if another program has moved, deleted, truncated or overwritten one of the files, as sync() does. After the
  /// last two nothing more is written, not even the run's end.
  void check_files();
  /// Whether that has cost rows which report() counts.
  [[nodiscard]] bool is_damaged() const;
  /// Whether enough WAL has gathered since the last checkpoint.
  [[nodiscard]] bool checkpoint_due() const;
  /// Checkpoints if that is due, or `anyway`, and says whether it did. Call it between commits. A WAL that a reader has
  /// made long takes many calls.
  bool maintain(bool anyway = false);
  /// Commits `last` together with the run's end (`failed` if there is an `error`, else `closed`), syncs, and leaves one
  /// file unless another connection prevents it, or has left a long WAL. It may be tried after any failure; `locked` is
  /// as for commit(). If it throws and report().state is still `recording`, nothing was written and it can be tried
  /// with another batch. Otherwise `last` is stored and the run is over: further calls store nothing and end the same
  /// way. `cut_short` is kept as the error of a run that is `closed`. `code` is that of whichever of the two ended the
  /// run.
  [[nodiscard]] Commit close(const Batch& last, std::string_view error, std::string_view cut_short = {},
                             Errc code = Errc::write_failed);

  /// This run's totals as of the last commit. Recording::report() adds what the file held before.
  [[nodiscard]] const Report& report() const;
  /// Call it before close().
  [[nodiscard]] DiskUse disk_use() const;
  /// What the database takes once its journal is copied into it. Call it before close().
  [[nodiscard]] std::uint64_t database_bytes() const;
  /// What the journal's file takes. Call it before close().
  [[nodiscard]] std::uint64_t journal_bytes() const;
  /// Where it is now, or was at the close. It follows a folder that is renamed.
  [[nodiscard]] std::filesystem::path file() const;
  /// Where the existing file went, if it was backed up.
  [[nodiscard]] const std::optional<std::filesystem::path>& backup() const;
  /// After close(): whether another connection, a long WAL or a failure kept the sidecar files from being removed.
  [[nodiscard]] bool sidecars_remain() const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace reel::store
