#pragma once

// What `reel offload` keeps in a hidden folder beside the parts, for the recorder and for readers. It is not in the
// parts, whose copies must not excuse the absence of others. docs/fleet.md has the layout.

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
  [[nodiscard]] bool is_offloaded(std::uint64_t part) const;

  std::string place;   ///< Its folder under any remote.
  PartNumbers sealed;  ///< They may have begun to leave, so nothing may change them or take their numbers.
  /// Those whose copies are confirmed, by the remote's name.
  std::map<std::string, PartNumbers> offloaded;
};

/// The receipts of one folder's recordings. Each file is replaced whole and durably, so reading needs no lock. Only the
/// holder of the claim on home() may write. Failures throw Error.
class Receipts {
 public:
  explicit Receipts(const std::filesystem::path& folder) : home_(folder / ".reel-offload") {}

  /// It exists once the folder is being offloaded.
  [[nodiscard]] const std::filesystem::path& home() const { return home_; }

  /// Empty if there is none.
  [[nodiscard]] Receipt read(std::string_view id) const;
  /// Unset where read() throws.
  [[nodiscard]] std::optional<Receipt> try_read(std::string_view id) const;
  void write(std::string_view id, const Receipt& receipt) const;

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
