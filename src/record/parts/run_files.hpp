#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "os/file/lock_file.hpp"
#include "store/format/notes.hpp"
#include "store/write/existing_file.hpp"
#include "store/write/writer.hpp"

namespace reel::record {

/// Names and creates the files of a run: its output, or numbered parts beside that. Use from one thread at a time.
/// Failures throw Error.
class RunFiles {
 public:
  /// It claims the name, and deals with earlier parts. `options` must outlive it.
  RunFiles(const RecorderOptions& options, store::WriterOptions store_options);

  /// Starts the next file. Only the first may be one that exists.
  [[nodiscard]] std::unique_ptr<store::Writer> open_next();
  /// Brings name() and file() up to date, if a folder above them has been renamed.
  void follow_folder();
  /// The resolved output.
  [[nodiscard]] const std::filesystem::path& name() const { return name_; }
  /// The last one opened.
  [[nodiscard]] const std::filesystem::path& file() const { return file_; }

  [[nodiscard]] const std::string& id() const { return store_options_.notes.at(store::recording_note); }
  /// The earlier runs' last part that has any stream, or its stub, until the first file is opened.
  [[nodiscard]] const std::optional<std::filesystem::path>& taken_up() const { return taken_up_; }
  /// Its streams, if the first file is another, which then has to start as any part does. It never changes.
  [[nodiscard]] const std::optional<store::ExistingFile>& carried() const { return carried_; }
  /// The parts that earlier runs deleted.
  [[nodiscard]] const store::PartNumbers& removed() const { return removed_; }
  /// The size that a file is to stay below, if the file system has a limit. It leaves a margin.
  [[nodiscard]] std::optional<std::uint64_t> file_bytes_max() const;
  /// The closed parts of this recording that earlier runs wrote, the oldest first.
  [[nodiscard]] const std::vector<std::filesystem::path>& earlier() const { return earlier_; }
  /// Where an earlier recording of this name went.
  [[nodiscard]] const std::vector<std::filesystem::path>& backups() const { return backups_; }

 private:
  void deal_with_existing();
  /// Of the recording that `parts` belong to or, without any, that last had this name.
  [[nodiscard]] std::optional<std::string> id_of(std::span<const std::filesystem::path> parts) const;
  /// Puts the stubs of deleted parts in their places among `parts`.
  void add_stubs(const std::string& id, std::vector<std::filesystem::path>& parts) const;
  /// Whether `file` has begun to be offloaded, and so must stay as it is.
  [[nodiscard]] bool is_sealed(const std::filesystem::path& file) const;
  void back_up(std::vector<std::filesystem::path> parts);
  void take_up(std::vector<std::filesystem::path> parts);
  [[nodiscard]] bool is_full(const std::filesystem::path& file) const;
  /// Learns from the last of `parts`, and from as many before it as a crash can have made necessary.
  void read_history(std::span<const std::filesystem::path> parts, bool goes_on);
  void link_from_earlier_part();
  [[nodiscard]] std::filesystem::path next_name();

  const RecorderOptions& options_;
  store::WriterOptions store_options_;
  std::filesystem::path name_;  ///< Resolved.
  os::LockFile claim_;
  os::LockFile gate_;                           ///< Until the first file is opened.
  std::optional<std::filesystem::path> first_;  ///< Until it is opened, if it is not a new numbered part.
  std::optional<std::filesystem::path> taken_up_;
  std::optional<store::ExistingFile> carried_;
  store::PartNumbers removed_;
  std::optional<std::filesystem::path> unlinked_;  ///< The name of an earlier run's last part, until it tells of ours.
  std::filesystem::path file_;
  std::uint64_t part_ = 0;                    ///< As its notes count it.
  std::optional<std::uint64_t> last_number_;  ///< In a name. Others' files may take some.
  std::vector<std::filesystem::path> earlier_;
  std::vector<std::filesystem::path> backups_;
};

}  // namespace reel::record
