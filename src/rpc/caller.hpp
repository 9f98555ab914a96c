#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <stop_token>
#include <string>
#include <vector>

#include "os/wait/mutex.hpp"
#include "rpc/channel.hpp"
#include "rpc/endpoint.hpp"

namespace reel::rpc {

/// The one implementation of a call, whoever waits for it: a driver on an executor, the blocked caller, or nobody.
/// Thread-safe.
class Caller final : public Endpoint {
 public:
  /// Called once, under the caller's lock, so it may only store or post the result.
  using Completion = std::function<void(Result)>;
  enum class Waiter { driver, caller, nobody };

  Caller(std::string_view name, os::Duration spin);

  /// Relaxed: it only has to be unique.
  [[nodiscard]] std::uint64_t new_id() noexcept { return last_id_.fetch_add(1, std::memory_order_relaxed) + 1; }
  /// Throws what begin() would for a request of `bytes`, if that is too large or there is no server.
  void check_size(std::size_t bytes);
  /// Sends the request. Throws Error, without calling `done`, if it was not sent.
  /// True if it needs a driver and none is running, in which case one must now be started.
  bool begin(std::uint64_t id, std::string_view method, ByteView payload, os::Duration timeout, Waiter waiter,
             Completion done);
  /// begin(), and then waits on this thread. Throws the call's error. `look_up`, if set, is called before each sleep,
  /// and so at least once a tick; what it throws cancels the call.
  [[nodiscard]] Bytes call(std::string_view method, ByteView payload, os::Duration timeout, const std::stop_token& stop,
                           const std::function<void()>& look_up = {});
  /// Ends a call with `cancelled`, unless it has ended.
  void cancel(std::uint64_t id);
  /// Cancels every call, and lets go of the server.
  void close();

  [[nodiscard]] std::optional<Rest> pump() override;
  [[nodiscard]] bool has_work() override;
  void deserted(const std::exception_ptr& error) override;

 private:
  struct Call {
    std::uint32_t slot;
    os::Time deadline;
    Waiter waiter;
    Completion done;
  };
  using Calls = std::map<std::uint64_t, Call>;

  void connect() REEL_REQUIRES(mutex_);
  void collect() REEL_REQUIRES(mutex_);
  void collect_replies() REEL_REQUIRES(mutex_);
  void check_server() REEL_REQUIRES(mutex_);
  void give_up(Calls::iterator call, Errc code, std::string_view why) REEL_REQUIRES(mutex_);
  Completion remove(Calls::iterator call) REEL_REQUIRES(mutex_);
  void nudge_driver() REEL_REQUIRES(mutex_);
  [[nodiscard]] std::shared_ptr<os::Doorbell> bell() const REEL_REQUIRES(mutex_) {
    return {channel_, &channel_->bell()};
  }

  std::string name_;
  shm::Folder folder_;
  os::Duration spin_;
  os::ForkGuard fork_;
  std::atomic<std::uint64_t> last_id_{0};

  os::Mutex mutex_;
  std::shared_ptr<Channel> channel_ REEL_GUARDED_BY(mutex_);
  Calls calls_ REEL_GUARDED_BY(mutex_);  ///< By id. One-way calls and those given up on are not here.
  std::vector<std::uint64_t> id_by_slot_ REEL_GUARDED_BY(mutex_);
  std::set<std::pair<os::Time, std::uint64_t>> deadlines_ REEL_GUARDED_BY(mutex_);
  os::Time next_tick_ REEL_GUARDED_BY(mutex_);
  std::size_t driven_calls_ REEL_GUARDED_BY(mutex_) = 0;
  bool driving_ REEL_GUARDED_BY(mutex_) = false;
  bool nudged_ REEL_GUARDED_BY(mutex_) = false;
};

}  // namespace reel::rpc
