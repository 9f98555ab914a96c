#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <stop_token>
#include <string>

#include "fleet/manifest.hpp"
#include "os/file/fd.hpp"
#include "os/file/lock_file.hpp"
#include "store/files/receipts.hpp"

namespace reel::fleet {

/// Changes whenever a file or its sidecars do.
struct Stamp {
  /// All zero if nothing is there.
  [[nodiscard]] static Stamp of(const std::filesystem::path& file);
  bool operator==(const Stamp&) const = default;

  std::uint64_t inode = 0;
  std::uint64_t bytes = 0;
  std::int64_t changed_ns = 0;
  bool has_sidecars = false;
};

/// Reads what a closed or crashed file says of itself. Throws Error, with the code in_use if it is being written.
[[nodiscard]] Manifest look_at(const std::filesystem::path& file);

/// A file on its way out, as the robot sees it. Its recording's receipt must have sealed it, and the caller must hold
/// the claim on the receipts. It stays readable when it is renamed or deleted. Failures throw Error, with the code
/// in_use if the file has been taken up or replaced.
class Parcel {
 public:
  /// Is told which share of a step is done.
  using Progress = std::function<void(double)>;

  /// Waits for a recorder that is starting, and so may not have seen the seal.
  Parcel(std::filesystem::path file, std::stop_token stop);

  /// Recovers it if it needs that, and says whether it did. Call it first.
  bool recover(const Progress& progress);
  /// Reads all its bytes for their hashes. A file without an id gets one from them.
  void weigh(const Progress& progress);
  /// Throws Error(damaged) unless it verifies.
  void check(const Progress& progress) const;
  /// Leaves its stub, and deletes it.
  void remove(const store::Receipts& receipts) const;

  /// Whether `path` leads to it, and it is as it was.
  [[nodiscard]] bool is_at(const std::filesystem::path& path) const;
  [[nodiscard]] const Manifest& manifest() const { return manifest_; }
  [[nodiscard]] const std::string& md5() const { return md5_; }
  [[nodiscard]] int fd() const { return fd_.get(); }
  [[nodiscard]] const std::filesystem::path& file() const { return file_; }

 private:
  [[nodiscard]] os::LockFile wait_for_gate() const;
  void open();
  void require_unchanged() const;

  std::filesystem::path file_;
  std::stop_token stop_;
  os::Fd fd_;
  Stamp stamp_;
  Manifest manifest_;
  bool has_id_ = false;
  std::string md5_;
};

}  // namespace reel::fleet
