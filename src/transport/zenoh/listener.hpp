#pragma once

#include <functional>
#include <future>
#include <list>
#include <memory>
#include <string>
#include <vector>

#include "transport/source.hpp"
#include "transport/zenoh/session.hpp"

namespace reel::transport {

[[nodiscard]] Bytes copy_of(const z_loaned_bytes_t* bytes);

/// A session's subscriptions, and what their callbacks have in common. Destroy it before its session.
class ZenohListener {
 public:
  /// Zenoh's threads call it, possibly at once, and even after close(): it must own all that it touches.
  using Handler = std::function<void(const z_loaned_sample_t*)>;

  /// By default a `pause` sleeps for 0.1 s.
  explicit ZenohListener(const ZenohSession& session, std::function<void()> pause = {});

  /// Gives `handler` each put on a key of the `expressions`, once even if they overlap. Throws Error.
  void subscribe(const std::vector<std::string>& expressions, const Handler& handler);
  /// Gives `handler` a put for each liveliness token of `expression` that exists or appears, and a delete when it goes.
  void watch_tokens(const z_loaned_keyexpr_t* expression, Handler handler);
  /// For a subscriber that the caller declares, and drops before close().
  [[nodiscard]] z_owned_closure_sample_t closure(Handler handler) const;

  /// A Gap for the messages that a handler had no memory for since the last call, or nothing.
  [[nodiscard]] Event poll();

  /// Lets Zenoh's threads hand over what has reached this host but still sits in their sockets. Zenoh cannot say when
  /// that is done, so this waits for a pause, and not for long, because a live robot never pauses.
  void await_pause() const;
  /// Unsubscribes, and briefly awaits the calls that are under way.
  void close();

 private:
  struct Counts;
  struct Callback;

  const ZenohSession& session_;
  std::function<void()> pause_;
  std::shared_ptr<Counts> counts_;
  /// Zenoh drops a callback after its last call has returned. The last owner breaks the promise, which ends the wait.
  std::shared_ptr<std::promise<void>> listening_ = std::make_shared<std::promise<void>>();
  std::future<void> ended_ = listening_->get_future();
  std::list<ZenohOwned<z_owned_subscriber_t>> subscribers_;
};

}  // namespace reel::transport
