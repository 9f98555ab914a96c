#include "rpc/dispatcher.hpp"

#include <algorithm>

#include <boost/core/demangle.hpp>
#include <fmt/format.h>

#include "os/error.hpp"
#include "os/random.hpp"
#include "os/text.hpp"

namespace reel::rpc {
namespace {

/// Requests of one client in one pump(), so that a flood leaves time for the others, and for the handlers.
constexpr int requests_per_turn = 64;

bool is_cancelled(const Peer& peer, const Peer::Arrival& call) {
  // Relaxed: ordered by the ring, or by Peer::cancellations_changed().
  return call.fields.one_way == 0 && (peer.gone() || call.slot->cancelled.load(std::memory_order_relaxed) != 0);
}

}  // namespace

Responder::~Responder() {
  if (!job_) return;
  job_->answer(Outcome::cancelled);
  dispatcher_->retire(job_);
}

void Responder::fail() const {
  // A handler that was told to stop usually does so by throwing, which is no error of its own.
  if (job_->stop.stop_requested()) return job_->answer(Outcome::cancelled);
  try {
    throw;
  } catch (const RemoteError& error) {
    job_->answer(Outcome::remote_error, os::bytes_of(error.message()), error.type());
  } catch (const std::exception& error) {
    job_->answer(Outcome::remote_error, os::bytes_of(error.what()), boost::core::demangle(typeid(error).name()));
  } catch (...) {
    job_->answer(Outcome::remote_error, os::bytes_of("the handler threw something that is not a std::exception"),
                 "unknown");
  }
}

Dispatcher::Dispatcher(std::string_view name, std::uint64_t message_bytes_max, std::size_t calls_max,
                       shm::Folder::Access access)
    : identity_{.id = os::random_id(), .message_bytes_max = message_bytes_max, .name = shm::Name(name)},
      calls_max_(calls_max) {
  shm::check_name("server name", name);
  shm::check_message_size(message_bytes_max);
  if (calls_max == 0) throw Error(Errc::invalid_argument, "a server with calls_max 0 could answer nothing; raise it");
  file_ = ServerFile::claim(shm::Folder::from_environment(), identity_, access);
  file_->remove_predecessors_clients();
}

void Dispatcher::serve(std::string_view method, Launcher launcher) {
  shm::check_name("method", method);
  auto shared = std::make_shared<const Launcher>(std::move(launcher));
  const os::Lock lock(mutex_);
  std::swap(methods_[std::string(method)], shared);
}

std::optional<Endpoint::Rest> Dispatcher::pump() {
  const os::Time now = os::Clock::now();
  if (now >= next_tick_) {
    next_tick_ = now + os::tick / 2;
    tick();
  }
  find_clients();
  bool busy = false;
  for (const auto& peer : peers_) {
    busy |= take_requests(peer);
    if (peer->cancellations_changed() || peer->gone()) cancel_unwanted(*peer);
  }
  std::erase_if(peers_, [](const auto& peer) { return peer->gone() && !peer->has_work(); });
  expire(now);

  os::Lock lock(mutex_);
  nudged_ = false;
  if (!stopping_ || !jobs_.empty()) {
    return Rest{{file_, &file_->header().bell}, deadlines_.empty() ? os::Time::max() : deadlines_.begin()->first, busy};
  }
  lock.unlock();
  file_->header().drained.store(1, std::memory_order_release);  // Pairs with Channel::server_drained().
  for (const auto& peer : peers_) peer->wake();
  end(nullptr);
  return std::nullopt;
}

bool Dispatcher::has_work() {
  const os::Lock lock(mutex_);
  // Relaxed: only a hint, which find_clients() follows up.
  return nudged_ || file_->header().clients_epoch.load(std::memory_order_relaxed) != clients_epoch_ ||
         std::ranges::any_of(peers_, &Peer::has_work);
}

void Dispatcher::tick() {
  for (const auto& peer : peers_) peer->check_client();
  if (!file_->deleted()) return;
  const os::Lock lock(mutex_);
  if (closed_) return;
  // The old file stays locked until clients can find the new one.
  std::exchange(file_, ServerFile::claim(file_->folder(), identity_, file_->access()))->release();
  clients_epoch_ = ~std::uint32_t{0};  // Whatever the new file's is, look for clients.
}

void Dispatcher::find_clients() {
  const std::uint32_t epoch = file_->header().clients_epoch.load(std::memory_order_acquire);  // Pairs with Channel().
  if (std::exchange(clients_epoch_, epoch) == epoch && !must_list_) return;
  const shm::Folder& folder = file_->folder();
  std::vector<std::string> names;
  try {
    names = folder.list(file_->client_prefix());
    must_list_ = false;
  } catch (const Error&) {
    must_list_ = true;  // Out of descriptors: the newcomers wait until a client leaves, and the others are served.
  }
  for (const std::string& name : names) {
    try {
      if (os::Fd fd = folder.open(name); fd && file_->admits(fd))
        peers_.push_back(std::make_shared<Peer>(folder, name, std::move(fd), identity_.message_bytes_max));
    } catch (const Error& error) {
      // It waits for a descriptor. Of anything else the client is told by the loss of its file's name.
      must_list_ |= error.code() == Errc::limit_exceeded;
      if (error.code() == Errc::limit_exceeded) continue;
    }
    // Both ends have it open, so now no crash can leave it behind.
    folder.remove(name);
  }
}

bool Dispatcher::take_requests(const std::shared_ptr<Peer>& peer) {
  for (int taken = 0; taken < requests_per_turn; ++taken) {
    const std::optional<Peer::Arrival> arrival = peer->receive();
    if (!arrival) return taken > 0;
    admit(peer, *arrival);
  }
  return true;
}

void Dispatcher::admit(const std::shared_ptr<Peer>& peer, const Peer::Arrival& arrival) {
  const os::Time deadline{os::Duration(arrival.fields.deadline_ns)};
  if (is_cancelled(*peer, arrival)) return peer->answer(arrival, Outcome::cancelled);
  if (deadline <= os::Clock::now()) return peer->answer(arrival, Outcome::timeout);
  const std::byte* payload = payload_of(arrival.slot);
  Request request{arrival.fields.method.str(), Bytes(payload, payload + arrival.fields.size), deadline};

  os::Lock lock(mutex_);
  if (stopping_) return peer->answer(arrival, Outcome::no_server);
  if (jobs_.size() >= calls_max_) return peer->answer(arrival, Outcome::busy);
  const auto method = methods_.find(request.method);
  if (method == methods_.end()) {
    std::string text = fmt::format("there is no method '{}'; the server has:", os::printable(request.method));
    for (const auto& [name, launcher] : methods_) text += " " + os::printable(name);
    return peer->answer(arrival, Outcome::remote_error, os::bytes_of(text), "unknown_method");
  }
  const std::shared_ptr<const Launcher> launch = method->second;
  const auto job = std::make_shared<Job>(peer, arrival, deadline);
  jobs_.insert(job);
  deadlines_.emplace(deadline, job);
  lock.unlock();
  request.stop = job->stop.get_token();
  (*launch)(std::move(request), Responder(shared_from_this(), job));
}

void Dispatcher::cancel_unwanted(const Peer& peer) {
  Jobs unwanted;
  {
    const os::Lock lock(mutex_);
    // An answered call's slot may hold another call by now.
    std::ranges::copy_if(jobs_, std::back_inserter(unwanted), [&](const auto& job) {
      return job->peer.get() == &peer && is_cancelled(peer, job->arrival) && !job->answered.load();
    });
  }
  for (const auto& job : unwanted) job->abort(Outcome::cancelled);
}

void Dispatcher::expire(os::Time now) {
  Jobs late;
  {
    const os::Lock lock(mutex_);
    while (!deadlines_.empty() && deadlines_.begin()->first <= now)
      late.push_back(deadlines_.extract(deadlines_.begin()).value().second);
  }
  for (const auto& job : late) job->abort(Outcome::timeout);
}

void Dispatcher::retire(const std::shared_ptr<Job>& job) {
  os::Lock lock(mutex_);
  jobs_.erase(job);
  deadlines_.erase({job->deadline, job});
  if (!stopping_ || !jobs_.empty()) return;
  if (!ended_) return nudge();
  lock.unlock();
  changed_.notify();
}

void Dispatcher::nudge() {
  nudged_ = true;
  if (file_) file_->header().bell.ring();
}

void Dispatcher::stop() noexcept {
  Jobs running;
  {
    const os::Lock lock(mutex_);
    stopping_ = true;
    running.assign(jobs_.begin(), jobs_.end());
    nudge();
  }
  for (const auto& job : running) job->stop.request_stop();
}

void Dispatcher::close() noexcept {
  stop();
  decltype(methods_) methods;  // Destroyed outside the lock.
  const os::Lock lock(mutex_);
  methods.swap(methods_);
  closed_ = true;
  if (file_) file_->release();
}

void Dispatcher::deserted(const std::exception_ptr& error) {
  if (error) return end(error);
  close();  // Nobody is told: whoever waited is being destroyed with the context.
}

void Dispatcher::end(const std::exception_ptr& error) {
  close();
  peers_.clear();
  {
    const os::Lock lock(mutex_);
    file_.reset();
    failure_ = error;
    ended_ = true;
  }
  changed_.notify();
}

bool Dispatcher::finished() const {
  const os::Lock lock(mutex_);
  return ended_ && jobs_.empty();
}

std::exception_ptr Dispatcher::failure() const {
  const os::Lock lock(mutex_);
  return failure_;
}

}  // namespace reel::rpc
