#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "shm/files/folder.hpp"

namespace reel::shm {

/// A recorder's file, in which others count the messages of the files that they remove before it has opened them.
/// Its size is fixed, so any number of restarts costs no more memory. Having one is how a consumer says that it yields.
class Tally {
 public:
  static constexpr std::string_view prefix = "tally-";

  struct Count {
    std::string topic;  ///< Empty for those that found no place.
    std::string type;
    std::uint64_t messages = 0;
    std::int64_t since_ns = 0;  ///< On the monotonic clock; 0 if unknown.
  };

  /// For the consumer `id`, which removes it again. Null if the folder just vanished. Throws Error.
  static std::unique_ptr<Tally> create(const Folder& folder, std::uint64_t id);
  /// Null if that consumer has none. Only its maker has a `lock`. Throws Error.
  static std::unique_ptr<Tally> open(const Folder& folder, std::uint64_t id, os::LockFile lock = {});
  [[nodiscard]] static bool exists(const Folder& folder, std::uint64_t id);
  /// Whether that consumer has called refuse() for the file.
  [[nodiscard]] static bool refuses(const Folder& folder, std::uint64_t id, std::string_view file) noexcept;

  Tally(const Folder& folder, std::uint64_t id, os::Fd fd, os::LockFile lock);
  ~Tally();

  /// From any process, without waiting for another.
  void add(const Count& count) const noexcept;
  /// For the consumer: what was added since the last call.
  [[nodiscard]] std::vector<Count> collect() const;
  /// For the consumer: says that it may not open a publisher's file and has reported that, so nobody need wait for it.
  void refuse(std::string_view file) const noexcept;

 private:
  [[nodiscard]] TallyEntry& entry_for(const Count& count) const noexcept;

  std::filesystem::path path_;
  os::LockFile lock_;
  os::Segment segment_;
  TallyHeader* header_;
};

}  // namespace reel::shm
