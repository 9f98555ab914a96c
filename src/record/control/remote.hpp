#pragma once

#include <memory>

namespace reel::record {

class Session;

/// Serves a recorder's status and controls, as remote_wire.hpp has them, to the same user. It has a thread of its own,
/// which never touches the disk, and gives its name up when the run has ended.
class Remote {
 public:
  /// `session` must outlive it. Throws Error.
  explicit Remote(Session& session);
  /// Waits until the run has ended.
  ~Remote();

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace reel::record
