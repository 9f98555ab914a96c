#pragma once

// What `reel offload` keeps in a hidden folder beside the parts, for the recorder and for readers. It is not in the
// parts, whose copies must not excuse the absence of others. docs/offload.md has the layout.

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>

#include "store/format/notes.hpp"

namespace reel::store {

/// How far one recording has been offloaded.
struct Receipt {
  std::string place;   ///< Its folder under any remote.
  PartNumbers sealed;  ///< They may have begun to leave, so nothing may change them or take their numbers.
  /// Those whose copies are confirmed, by the remote's name.
  std::map<std::string, PartNumbers> offloaded;
};

/// The files of a recording that are still here, as they were when their copies were confirmed. A part's number would
/// not do: its file may have been changed since, or copied and continued under another name.
struct ConfirmedFiles {
  [[nodiscard]] bool has(const std::filesystem::path& file) const;
  /// Also forgets those that have gone from the folder of `file`.
  void set(const std::filesystem::path& file, bool is_confirmed);

  std::map<std::string, std::string> stamps;  ///< Their sizes and times, by the hashes of their names.
};

/// The receipts of one folder's recordings. Each file is replaced whole and durably, so reading needs no lock. Only the
/// holder of the claim on home() may write. Failures throw Error.
class Receipts {
 public:
  explicit Receipts(const std::filesystem::path& folder) : home_(folder / ".reel-offload") {}

  /// It exists once any recording of the folder is being offloaded.
  [[nodiscard]] const std::filesystem::path& home() const { return home_; }

  /// Tells `--keep` that the parts of `id`, or without one of all the folder's recordings, are meant to leave, even
  /// while none can. It needs no claim, and never throws.
  void announce(std::string_view id) const;
  [[nodiscard]] bool is_announced(std::string_view id) const;

  /// Empty if there is none.
  [[nodiscard]] Receipt read(std::string_view id) const;
  /// Unset where read() throws.
  [[nodiscard]] std::optional<Receipt> try_read(std::string_view id) const;
  void write(std::string_view id, const Receipt& receipt) const;

  /// None if they cannot be read.
  [[nodiscard]] ConfirmedFiles confirmed(std::string_view id) const;
  void write(std::string_view id, const ConfirmedFiles& files) const;

  /// The id of the recording that was last offloaded from under the file name of `name`.
  [[nodiscard]] std::optional<std::string> id_under(const std::filesystem::path& name) const;
  void note_name(const std::filesystem::path& name, std::string_view id) const;

  /// A stub stands in for a deleted part at a restart. It has that part's ledger, and of its rows only the context.
  [[nodiscard]] std::filesystem::path stub(std::string_view id, std::uint64_t part) const;
  [[nodiscard]] std::map<std::uint64_t, std::filesystem::path> stubs(std::string_view id) const;

 private:
  [[nodiscard]] std::filesystem::path name_file(const std::filesystem::path& name) const;

  std::filesystem::path home_;
};

/// `text` as one harmless part of a path on any file system or remote. Different texts may give the same.
[[nodiscard]] std::string plain_file_name(std::string_view text);

/// `path` under the rclone remote or folder `root`.
[[nodiscard]] inline std::string path_under(const std::string& root, const std::string& path) {
  return root + (path.empty() || root.empty() || root.ends_with(':') || root.ends_with('/') ? "" : "/") + path;
}

/// Throws Error(not_found), saying where it went, if the absent recording or empty folder at `path` was offloaded.
void refuse_offloaded(const std::filesystem::path& path);

}  // namespace reel::store
