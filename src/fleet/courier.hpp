#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "fleet/offload.hpp"
#include "fleet/place.hpp"

namespace reel::fleet {

/// Takes one file at a time through all the steps of an offload, and keeps the receipts. Use from one thread.
class Courier {
 public:
  /// Is told the step, the share of it that is done, and how many of the file's bytes have gone.
  using Progress = std::function<void(std::string_view, double, std::uint64_t)>;

  /// The references must outlive it. Throws Error without rclone.
  Courier(const OffloadOptions& options, Offloaded& result, Progress progress);

  /// `about` is of `file`, and `first` of the earliest part of its recording. Throws RemoteError, or Error as Parcel
  /// and Place do.
  void deliver(const std::filesystem::path& file, const Manifest& about, const Manifest& first);

  [[nodiscard]] const Remote& remote() const { return remote_; }
  /// Whether the last delivery got as far as an answer from the remote. If not, its failure says nothing of its file.
  [[nodiscard]] bool had_link() const { return had_link_; }

 private:
  [[nodiscard]] os::LockFile wait_for_claim(const store::Receipts& receipts) const;
  /// Listed anew if `fresh`, or if it is not the last one asked for.
  [[nodiscard]] Place& place_at(const std::string& path, bool fresh);
  void remove(const Parcel& parcel, const store::Receipts& receipts);

  const OffloadOptions& options_;
  Offloaded& result_;
  Progress progress_;
  Remote remote_;
  std::string place_path_;
  std::optional<Place> place_;
  bool had_link_ = false;
};

}  // namespace reel::fleet
