#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <stop_token>
#include <string>
#include <string_view>
#include <vector>

#include "reel/error.hpp"

namespace reel::fleet {

/// rclone has failed, which it may not when tried again. Its text holds no key.
class RemoteError : public Error {
 public:
  using Error::Error;
};

/// Files by their paths under a folder, with their sizes.
using Listing = std::map<std::string, std::uint64_t>;

/// Whether rclone would take `text` for a remote, and not for a folder.
[[nodiscard]] bool names_remote(std::string_view text);

/// An rclone remote or a folder, reached through the program rclone. Paths lie under it, and hold only what
/// store::plain_file_name() leaves. Use from one thread. Calls block, and throw RemoteError, or Error(stopped).
class Remote {
 public:
  /// Is told how many bytes have gone.
  using Progress = std::function<void(std::uint64_t)>;

  /// `bytes_per_s` is 0 for no limit. Throws Error(not_found) without rclone.
  Remote(const std::string& text, std::stop_token stop, std::uint64_t bytes_per_s = 0);

  /// Fit for a message or a file, since it has no key.
  [[nodiscard]] const std::string& name() const { return name_; }
  /// The same of a path.
  [[nodiscard]] std::string name_of(const std::string& path) const;

  /// Unset if there is no such folder.
  [[nodiscard]] std::optional<Listing> list(const std::string& folder, bool recursive = false);
  [[nodiscard]] std::string read(const std::string& path);
  /// As the store has it or, if that has none, by reading the file back.
  [[nodiscard]] std::string md5(const std::string& path);
  /// Copies the files that match rclone's `pattern` into `folder`, but for those above `bytes_max`.
  void fetch(const std::string& pattern, std::uint64_t bytes_max, const std::filesystem::path& folder);

  /// Copies the open file `fd` to `path`, over whatever is there.
  void put(int fd, const std::string& path, const Progress& progress = {});
  void put(std::string_view text, const std::string& path);
  void move(const std::string& from, const std::string& to);
  void remove(const std::string& path);
  /// Whether move() is a rename. Such a store also shows a file before it is whole.
  [[nodiscard]] bool renames() { return features().renames; }
  /// Where `path` is on this computer, if it is.
  [[nodiscard]] std::optional<std::filesystem::path> local(const std::string& path);
  /// If it is, puts it and its name on the device, which rclone does not.
  void sync(const std::string& path);

 private:
  struct Features {
    bool renames = false;
    std::optional<std::filesystem::path> root;
  };
  struct Call {
    std::string verb;  ///< What an error says that could not be done to `path`.
    std::string path;
    std::vector<std::string> command;  ///< With its flags.
    std::vector<std::string> operands;
    int input = -1;
    Progress progress;
  };

  [[nodiscard]] const Features& features();
  [[nodiscard]] std::string at(const std::string& path) const;
  /// What it printed. If it fails for lack of a folder, the error's code is not_found.
  std::string run(Call call);

  std::string text_;
  std::string name_;
  std::stop_token stop_;
  std::uint64_t bytes_per_s_;
  std::optional<Features> features_;
};

}  // namespace reel::fleet
