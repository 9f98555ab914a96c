#include "rpc/caller.hpp"

#include <cassert>

#include <fmt/format.h>

#include "os/error.hpp"

namespace reel::rpc {
namespace {

Result failure(Errc code, const std::string& message) { return {std::make_exception_ptr(Error(code, message))}; }

}  // namespace

Caller::Caller(std::string_view name, os::Duration spin)
    : name_(name), folder_(shm::Folder::from_environment()), spin_(spin) {
  shm::check_name("server name", name);
}

void Caller::connect() {
  // Asking the kernel before each call keeps a request from going to a server that was already dead.
  if (channel_) check_server();
  if (channel_) return collect_replies();
  std::shared_ptr<ServerFile> server = ServerFile::find(folder_, name_);
  if (!server) {
    throw Error(Errc::no_server,
                fmt::format("no server has the name '{}' in {}; start it, or check the name and REEL_DOMAIN",
                            os::printable(name_), folder_.path().string()));
  }
  channel_ = std::make_shared<Channel>(std::move(server));
}

void Caller::check_size(std::size_t bytes) {
  fork_.check("client");
  const os::Lock lock(mutex_);
  connect();
  channel_->check_size(bytes);
}

bool Caller::begin(std::uint64_t id, std::string_view method, ByteView payload, os::Duration timeout, Waiter waiter,
                   Completion done) {
  fork_.check("client");
  shm::check_name("method", method);
  const os::Time now = os::Clock::now();
  const os::Time deadline = os::deadline_after(std::max(timeout, os::Duration::zero()), now);
  const os::Lock lock(mutex_);
  connect();
  next_tick_ = now + os::tick / 2;
  const std::uint32_t slot = channel_->send(method, payload, deadline, waiter == Waiter::nobody);
  if (waiter == Waiter::nobody) return false;

  if (slot >= id_by_slot_.size()) id_by_slot_.resize(slot + 1);
  id_by_slot_[slot] = id;
  calls_.emplace(id, Call{slot, deadline, waiter, std::move(done)});
  deadlines_.emplace(deadline, id);
  if (waiter == Waiter::caller) return false;
  ++driven_calls_;
  if (driving_ && timeout <= os::tick) nudge_driver();
  return !std::exchange(driving_, true);
}

Bytes Caller::call(std::string_view method, ByteView payload, os::Duration timeout, const std::stop_token& stop,
                   const std::function<void()>& look_up) {
  std::optional<Result> result;  // Guarded by `mutex_`.
  const std::uint64_t id = new_id();
  begin(id, method, payload, timeout, Waiter::caller, [&result](Result ended) { result = std::move(ended); });
  try {
    const std::stop_callback on_stop(stop, [this, id] { cancel(id); });
    spin(std::min(spin_, timeout), os::Time::max(), [&] {
      const os::Lock lock(mutex_);
      if (!result) collect_replies();
      return result.has_value();
    });
    // Several threads may sleep on the one bell. All wake, and whichever comes first completes the others' calls too.
    os::Lock lock(mutex_);
    for (collect(); !result; collect()) {
      const std::shared_ptr<os::Doorbell> shared = bell();
      const std::uint32_t token = shared->arm();
      if (channel_->has_news()) continue;
      const os::Time until = std::min(calls_.at(id).deadline, os::Clock::now() + os::tick);
      lock.unlock();
      if (look_up) look_up();
      shared->sleep(token, until);
      lock.lock();
    }
  } catch (...) {
    cancel(id);  // Its completion refers to this frame.
    throw;
  }
  if (result->error) std::rethrow_exception(result->error);
  return std::move(result->reply);
}

void Caller::collect() {
  if (!channel_) return;
  collect_replies();
  if (calls_.empty()) return;
  const os::Time now = os::Clock::now();
  if (now >= next_tick_ || channel_->server_drained()) {
    next_tick_ = now + os::tick / 2;
    check_server();
  }
  while (!deadlines_.empty() && deadlines_.begin()->first <= now) {
    give_up(calls_.find(deadlines_.begin()->second), Errc::timeout,
            "did not end in time; allow more time, or see what holds the server up");
  }
}

void Caller::collect_replies() {
  // Bounded, so that a scribbling server cannot keep us here.
  for (std::uint32_t left = client_calls_max; left > 0; --left) {
    const std::optional<std::uint32_t> slot = channel_->answered();
    if (!slot) return;
    const auto call = *slot < id_by_slot_.size() ? calls_.find(id_by_slot_[*slot]) : calls_.end();
    if (call != calls_.end()) {
      Result result = channel_->read(*slot);  // It allocates, so it comes while the call is still known.
      remove(call)(std::move(result));
    }
    channel_->finish(*slot);
  }
}

void Caller::check_server() {
  std::optional<Error> gone;
  try {
    gone = channel_->check_server();
  } catch (const Error& error) {
    gone = error;
  }
  if (!gone) return;
  collect_replies();  // What it answered before it went still counts.
  while (!calls_.empty()) remove(calls_.begin())(failure(gone->code(), gone->what()));
  nudged_ = true;
  channel_->bell().kick();
  channel_.reset();
  id_by_slot_.clear();
}

Caller::Completion Caller::remove(Calls::iterator call) {
  assert(channel_);
  Completion done = std::move(call->second.done);
  deadlines_.erase({call->second.deadline, call->first});
  // With its last call gone the driver must end, or it would keep its context running until the next tick.
  if (call->second.waiter == Waiter::driver && --driven_calls_ == 0) nudge_driver();
  calls_.erase(call);
  return done;
}

void Caller::nudge_driver() {
  nudged_ = true;
  channel_->bell().ring();
}

void Caller::give_up(Calls::iterator call, Errc code, std::string_view why) {
  channel_->cancel(call->second.slot);
  if (call->second.waiter == Waiter::caller) channel_->bell().ring();  // It may be asleep on another thread.
  remove(call)(failure(code, fmt::format("a call to '{}' {}", os::printable(name_), why)));
}

void Caller::cancel(std::uint64_t id) {
  const os::Lock lock(mutex_);
  if (const auto call = calls_.find(id); call != calls_.end())
    give_up(call, Errc::cancelled, "was cancelled; the call may have taken effect");
}

void Caller::close() {
  if (fork_.inherited()) return;
  const os::Lock lock(mutex_);
  while (!calls_.empty())
    give_up(calls_.begin(), Errc::cancelled, "was cancelled when its client closed; the call may have taken effect");
  channel_.reset();
}

std::optional<Endpoint::Rest> Caller::pump() {
  const os::Lock lock(mutex_);
  const std::size_t before = driven_calls_;
  collect();
  nudged_ = false;
  driving_ = driven_calls_ > 0;
  if (!driving_) return std::nullopt;
  return Rest{bell(), deadlines_.begin()->first, driven_calls_ < before};
}

bool Caller::has_work() {
  const os::Lock lock(mutex_);
  return (nudged_ && driving_) || !channel_ || channel_->has_news();
}

void Caller::deserted(const std::exception_ptr& error) {
  // Destroyed outside the lock: a completion may own the coroutine that owns our client.
  std::vector<Completion> orphans;
  const os::Lock lock(mutex_);
  for (auto call = calls_.begin(); call != calls_.end();) {
    const auto current = call++;
    if (current->second.waiter != Waiter::driver) continue;
    channel_->cancel(current->second.slot);
    orphans.push_back(remove(current));
    if (error) orphans.back()({error});
  }
  driving_ = false;
}

}  // namespace reel::rpc
