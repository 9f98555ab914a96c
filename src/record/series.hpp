#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "os/lock_file.hpp"
#include "store/notes.hpp"
#include "store/writer.hpp"

namespace reel::record {

/// Renames the closed `file` to the first part of `name` if it is that name itself, so that this stands for all the
/// parts. Returns where it is then. Throws Error.
[[nodiscard]] std::filesystem::path give_number(const std::filesystem::path& file, const std::filesystem::path& name);

/// Names and creates the files of a run: its output, or numbered parts beside that. Use from one thread at a time.
/// Failures throw Error.
class Series {
 public:
  /// It claims the name, and deals with earlier parts. `options` must outlive it.
  Series(const RecorderOptions& options, store::WriterOptions store_options);

  /// Starts the next file. Only the first may be one that exists.
  [[nodiscard]] std::unique_ptr<store::Writer> open_next();
  /// The resolved output.
  [[nodiscard]] const std::filesystem::path& name() const { return name_; }
  /// The last one opened.
  [[nodiscard]] const std::filesystem::path& file() const { return file_; }

  [[nodiscard]] const std::string& id() const { return store_options_.notes.at(store::recording_note); }
  /// The earlier run's part that the first file is, until that is opened.
  [[nodiscard]] std::optional<std::filesystem::path> taken_up() const { return takes_up_ ? first_ : std::nullopt; }
  /// The closed parts of this recording that earlier runs wrote, the oldest first.
  [[nodiscard]] const std::vector<std::filesystem::path>& earlier() const { return earlier_; }
  /// Where an earlier recording of this name went.
  [[nodiscard]] const std::vector<std::filesystem::path>& backups() const { return backups_; }

 private:
  void clear_the_way(const std::vector<std::filesystem::path>& parts);
  void take_up(std::vector<std::filesystem::path> parts);
  [[nodiscard]] std::filesystem::path next_name();

  const RecorderOptions& options_;
  store::WriterOptions store_options_;
  std::filesystem::path name_;  ///< Resolved.
  os::LockFile claim_;
  std::optional<std::filesystem::path> first_;  ///< Until it is opened, if it is not a new numbered part.
  bool takes_up_ = false;
  std::filesystem::path file_;
  std::uint64_t part_ = 0;                    ///< As its notes count it.
  std::optional<std::uint64_t> last_number_;  ///< In a name. Others' files may take some.
  std::vector<std::filesystem::path> earlier_;
  std::vector<std::filesystem::path> backups_;
};

}  // namespace reel::record
