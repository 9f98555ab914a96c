#pragma once

#include <cstdint>
#include <functional>
#include <string>

#include "fleet/parcel.hpp"
#include "fleet/remote.hpp"

namespace reel::fleet {

/// `HOST/DATE/ID`, where `first` is the recording's earliest part.
[[nodiscard]] std::string place_for(const Manifest& first, const std::string& id);

/// The folder of one recording on a remote. Nothing that it finds there is ever replaced by other content. Failures
/// throw RemoteError, or Error(exists) where something else is in a part's place.
class Place {
 public:
  /// Lists it. `remote` must outlive it.
  Place(Remote& remote, std::string path);

  /// By the listing alone: whether the part has a manifest, and a copy of this size.
  [[nodiscard]] bool seems_to_have(std::uint64_t part, std::uint64_t bytes) const;

  struct Steps {
    std::function<void()> check;  ///< Before anything is written. It may throw.
    Remote::Progress send;
  };
  /// Sees to it that the weighed `parcel` and its manifest are there, whole and confirmed. False if they were already.
  bool receive(const Parcel& parcel, const Steps& steps);

  /// Of a part's copy, fit for a message.
  [[nodiscard]] std::string name_of(const Manifest& part) const { return remote_.name_of(path_of(file_of(part))); }

 private:
  void list();
  [[nodiscard]] std::string file_of(const Manifest& part) const;
  [[nodiscard]] std::string path_of(const std::string& file) const { return path_ + '/' + file; }
  [[nodiscard]] bool has(const std::string& file) const { return files_.contains(file); }
  [[nodiscard]] Error taken(const Parcel& parcel, const std::string& file) const;
  void require_no_rival(const Parcel& parcel, const Manifest& manifest, const std::string& claim);
  [[nodiscard]] bool has_copy(const Parcel& parcel, const std::string& file);
  void send(const Parcel& parcel, const std::string& file, const std::string& claim, const Remote::Progress& progress);
  void publish(const Manifest& manifest, const std::string& claim);

  Remote& remote_;
  std::string path_;
  Listing files_;
  std::map<std::uint64_t, std::string> parts_;  ///< The names that the parts have there, by their numbers.
};

}  // namespace reel::fleet
