#pragma once

#include <atomic>
#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <set>
#include <stop_token>
#include <string>
#include <vector>

#include "async/signal.hpp"
#include "os/wait/mutex.hpp"
#include "reel/rpc_types.hpp"
#include "rpc/endpoint.hpp"
#include "rpc/peer.hpp"
#include "rpc/server_file.hpp"

namespace reel::rpc {

class Dispatcher;

/// One call that a handler is running. The first answer counts, whoever gives it. Thread-safe.
struct Job {
  std::shared_ptr<Peer> peer;
  Peer::Arrival arrival;
  os::Time deadline;
  std::stop_source stop;
  std::atomic<bool> answered{false};

  void answer(Outcome outcome, ByteView payload = {}, std::string_view type = {}) noexcept {
    // Relaxed: it only picks a winner, and the losers touch nothing.
    if (!answered.exchange(true, std::memory_order_relaxed)) peer->answer(arrival, outcome, payload, type);
  }
  /// Answers at once, which frees the client's slot even if the handler takes no notice, and asks the handler to stop.
  /// Its stop callbacks run here, so hold no lock.
  void abort(Outcome outcome) noexcept {
    answer(outcome);
    stop.request_stop();
  }
};

/// A handler's duty to answer. The call counts as running until this is destroyed; unanswered by then, it is cancelled.
class Responder {
 public:
  Responder(std::shared_ptr<Dispatcher> dispatcher, std::shared_ptr<Job> job)
      : dispatcher_(std::move(dispatcher)), job_(std::move(job)) {}
  Responder(Responder&& other) noexcept = default;
  ~Responder();

  void reply(ByteView payload) const noexcept { job_->answer(Outcome::reply, payload); }
  /// Sends the exception that is being handled.
  void fail() const;

 private:
  std::shared_ptr<Dispatcher> dispatcher_;
  std::shared_ptr<Job> job_;
};

/// All of a server but how its handlers run: finds clients, admits their calls, and tells handlers when to stop.
class Dispatcher final : public Endpoint, public std::enable_shared_from_this<Dispatcher> {
 public:
  /// Starts a handler without waiting for it.
  using Launcher = std::function<void(Request, Responder)>;

  /// Throws Error.
  Dispatcher(std::string_view name, std::uint64_t message_bytes_max, std::size_t calls_max,
             shm::Folder::Access access = shm::Folder::Access::domain);

  // Thread-safe.
  void serve(std::string_view method, Launcher launcher);
  void stop() noexcept;
  /// Stops, frees the name and forgets the handlers, without waiting for those that run.
  void close() noexcept;
  /// Notified when finished() turns true.
  [[nodiscard]] async::Signal& changed() noexcept { return changed_; }
  [[nodiscard]] bool finished() const;
  [[nodiscard]] std::exception_ptr failure() const;

  // For one thread at a time.
  [[nodiscard]] std::optional<Rest> pump() override;
  [[nodiscard]] bool has_work() override;
  void deserted(const std::exception_ptr& error) override;

 private:
  friend class Responder;
  using Jobs = std::vector<std::shared_ptr<Job>>;

  void tick();
  void find_clients();
  /// Whether it took any request.
  bool take_requests(const std::shared_ptr<Peer>& peer);
  void admit(const std::shared_ptr<Peer>& peer, const Peer::Arrival& arrival);
  void cancel_unwanted(const Peer& peer);
  void expire(os::Time now);
  void retire(const std::shared_ptr<Job>& job);
  void nudge() REEL_REQUIRES(mutex_);
  void end(const std::exception_ptr& error);

  ServerIdentity identity_;
  std::size_t calls_max_;
  async::Signal changed_;

  // For the thread that pumps.
  std::vector<std::shared_ptr<Peer>> peers_;
  std::uint32_t clients_epoch_ = 0;
  bool must_list_ = false;
  os::Time next_tick_;

  mutable os::Mutex mutex_;
  std::shared_ptr<ServerFile> file_;  ///< Replaced under the mutex by the thread that pumps, which may read it without.
  std::map<std::string, std::shared_ptr<const Launcher>, std::less<>> methods_ REEL_GUARDED_BY(mutex_);
  std::set<std::shared_ptr<Job>> jobs_ REEL_GUARDED_BY(mutex_);
  std::set<std::pair<os::Time, std::shared_ptr<Job>>> deadlines_ REEL_GUARDED_BY(mutex_);
  std::exception_ptr failure_ REEL_GUARDED_BY(mutex_);
  bool stopping_ REEL_GUARDED_BY(mutex_) = false;
  bool nudged_ REEL_GUARDED_BY(mutex_) = false;
  bool closed_ REEL_GUARDED_BY(mutex_) = false;
  bool ended_ REEL_GUARDED_BY(mutex_) = false;
};

}  // namespace reel::rpc
