#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "shm/files/folder.hpp"
#include "shm/files/tally.hpp"
#include "shm/interest.hpp"

namespace reel::shm {

/// Other layers keep files in the domain too. One whose name starts with `owned_prefix` is swept once its maker is
/// gone; if it is called `A+B`, only once the maker of `A` is gone as well.
inline constexpr std::string_view owned_prefix = "rpc-";
inline constexpr char dependant_mark = '+';

/// This process's membership of a domain. Joining removes what dead participants left, and the last to leave removes
/// everything. Thread-safe.
class Domain {
 public:
  /// Shares one membership among all of a process's participants. Throws Error.
  static std::shared_ptr<Domain> join(const Folder& folder);

  Domain(Folder folder, os::LockFile lock, os::Fd fd);
  ~Domain();

  [[nodiscard]] const Folder& folder() const noexcept { return folder_; }
  [[nodiscard]] DomainHeader& header() const noexcept { return *header_; }
  [[nodiscard]] os::Doorbell& bell(std::uint32_t consumer) const noexcept { return header_->bells[consumer].bell; }
  /// For asking about its file system.
  [[nodiscard]] int fd() const noexcept { return segment_.fd(); }
  /// Whether the file was deleted under us, so that newcomers meet in another one.
  [[nodiscard]] bool deleted() const noexcept { return os::is_unlinked(segment_.fd()); }

  /// The id in place `consumer`, with its `closed_bit`; 0 if the place is free.
  [[nodiscard]] std::uint64_t consumer_id(std::uint32_t consumer) const noexcept;
  /// Whether the consumer `id` still has that place, and lives.
  [[nodiscard]] bool consumer_lives(std::uint32_t consumer, std::uint64_t id) const noexcept;
  /// Nothing unless the consumer `id` had that place throughout the reading.
  [[nodiscard]] std::optional<Interest> interest(std::uint32_t consumer, std::uint64_t id) const;

  /// Removes the files that nobody needs any more.
  void sweep() const noexcept;

 private:
  [[nodiscard]] bool has_consumers() const noexcept;

  Folder folder_;
  os::LockFile lock_;
  os::Segment segment_;
  DomainHeader* header_;
};

/// Whether a consumer gives up messages that wait for it, when another program needs their memory. A recorder does. It
/// must give its messages back on its own thread.
enum class Yields { no, yes };

/// A consumer's place in the domain. Publishers keep what they sent it until this is destroyed or its process dies.
class Registration {
 public:
  /// Every message committed after this returns is offered to it. Throws Error.
  Registration(const Folder& folder, const Interest& interest, Yields yields);
  Registration(const Registration&) = delete;
  Registration& operator=(const Registration&) = delete;
  ~Registration();

  /// Asks publishers to send no more.
  void close() const noexcept;

  [[nodiscard]] const Domain& domain() const noexcept { return *domain_; }
  [[nodiscard]] std::uint32_t index() const noexcept { return index_; }
  [[nodiscard]] std::uint64_t id() const noexcept { return id_; }
  /// Null unless it yields.
  [[nodiscard]] const Tally* tally() const noexcept { return tally_.get(); }
  [[nodiscard]] bool inherited() const noexcept { return !lock_; }

 private:
  void announce(std::uint64_t id) const noexcept;

  std::shared_ptr<Domain> domain_;
  os::LockFile lock_;
  std::uint32_t index_ = 0;
  std::uint64_t id_ = 0;
  std::unique_ptr<Tally> tally_;
};

}  // namespace reel::shm
