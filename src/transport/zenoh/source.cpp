#include <algorithm>
#include <atomic>
#include <future>
#include <list>
#include <thread>
#include <utility>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "os/causes.hpp"
#include "os/error.hpp"
#include "os/hash.hpp"
#include "os/wait/mutex.hpp"
#include "transport/inbox.hpp"
#include "transport/zenoh/entry.hpp"
#include "transport/zenoh/keys.hpp"
#include "transport/zenoh/session.hpp"

namespace reel::transport {
namespace {

/// A callback only copies, so this passes only if its thread gets no processor.
constexpr std::chrono::milliseconds callback_patience{250};

void usual_pause() { std::this_thread::sleep_for(std::chrono::milliseconds(100)); }

using KeyExpressions = std::list<ZenohOwned<z_owned_keyexpr_t>>;

/// Canonical, and without those that another one includes.
KeyExpressions expressions_for(const shm::Interest& wanted) {
  KeyExpressions kept;
  for (const std::string& text : key_expressions(wanted)) {
    KeyExpressions added(1);
    z_owned_keyexpr_t& next = added.front().value;
    if (z_keyexpr_from_str_autocanonize(&next, text.c_str()) != Z_OK) {
      throw Error(Errc::invalid_argument, fmt::format("Zenoh cannot subscribe to '{}': {}; change the topic pattern",
                                                      os::printable(text), zenoh_reason()));
    }
    if (std::ranges::any_of(kept, [&](const auto& old) { return z_keyexpr_includes(z_loan(old.value), z_loan(next)); }))
      continue;
    kept.remove_if([&](const auto& old) { return z_keyexpr_includes(z_loan(next), z_loan(old.value)); });
    kept.splice(kept.end(), added);
  }
  return kept;
}

Bytes copy_payload(const z_loaned_sample_t* sample) {
  const z_loaned_bytes_t* payload = z_sample_payload(sample);
  Bytes copy;
  copy.reserve(z_bytes_len(payload));
  z_bytes_slice_iterator_t slices = z_bytes_get_slice_iterator(payload);
  for (z_view_slice_t slice; z_bytes_slice_iterator_next(&slices, &slice);) {
    const auto part = std::as_bytes(std::span(z_slice_data(z_loan(slice)), z_slice_len(z_loan(slice))));
    copy.insert(copy.end(), part.begin(), part.end());
  }
  return copy;
}

std::optional<Origin> numbering_of([[maybe_unused]] const z_loaned_sample_t* sample) {
#ifdef Z_FEATURE_UNSTABLE_API
  if (const z_source_info_t* info = z_sample_source_info(sample)) {
    const z_entity_global_id_t source = z_source_info_id(info);
    const z_id_t session = z_entity_global_id_zid(&source);
    const std::uint64_t hash = os::name_hash({reinterpret_cast<const char*>(session.id), sizeof session.id});
    return Origin{hash + z_entity_global_id_eid(&source), z_source_info_sn(info)};
  }
#endif
  return std::nullopt;
}

/// All that Zenoh's callbacks touch. They share its ownership, so one that is late finds it intact.
class Receiver {
 public:
  Receiver(shm::Interest wanted, std::size_t queue_bytes)
      : expressions(expressions_for(wanted)), queue(queue_bytes, Numbers::wrapping), wanted_(std::move(wanted)) {}

  /// Called with a sample once for each of the `expressions` that it matches.
  void receive(const z_owned_keyexpr_t& via, const z_loaned_sample_t* sample) noexcept {
    calls.fetch_add(1, std::memory_order_relaxed);  // Only a sign of activity.
    if (z_sample_kind(sample) != Z_SAMPLE_KIND_PUT) return;
    try {
      const std::shared_ptr<const Route> route = route_of(z_sample_keyexpr(sample));
      if (route->via == &via) queue.push(route->name, {copy_payload(sample), numbering_of(sample)});
    } catch (const std::bad_alloc&) {
      out_of_memory_at.store(os::Clock::now(), std::memory_order_relaxed);
      out_of_memory.fetch_add(1, std::memory_order_release);  // Pairs with the exchange in poll(), for that time.
    }
  }

  const KeyExpressions expressions;
  Inbox queue;
  std::atomic<std::uint64_t> calls = 0;
  std::atomic<std::uint64_t> out_of_memory = 0;
  std::atomic<os::Time> out_of_memory_at;

 private:
  struct Route {
    Channel name;
    /// The one expression whose subscriber takes the key, so that an overlap stores nothing twice. Null if unwanted.
    const z_owned_keyexpr_t* via = nullptr;
  };

  std::shared_ptr<const Route> route_of(const z_loaned_keyexpr_t* key) {
    z_view_string_t view;
    z_keyexpr_as_view_string(key, &view);
    const std::string_view text = view_of(z_loan(view));
    const os::Lock lock(mutex_);
    if (const auto known = routes_.find(text); known != routes_.end()) return known->second;

    const ZenohTopic named = topic_of_key(text);
    Route route{.name = {named.topic, named.type}};
    if (wanted_.match({route.name.topic, route.name.type}) != nullptr) {
      const auto first = std::ranges::find_if(
          expressions, [key](const auto& e) { return z_keyexpr_intersects(z_loan(e.value), key); });
      if (first != expressions.end()) route.via = &first->value;
    }
    if (routes_.size() == Inbox::topics_max) routes_.clear();
    return routes_.emplace(text, std::make_shared<const Route>(std::move(route))).first->second;
  }

  const shm::Interest wanted_;
  os::Mutex mutex_;
  std::map<std::string, std::shared_ptr<const Route>, std::less<>> routes_ REEL_GUARDED_BY(mutex_);  ///< A cache.
};

struct Callback {
  std::shared_ptr<Receiver> receiver;
  const z_owned_keyexpr_t& via;
  /// Zenoh drops a callback after its last call has returned. The last owner breaks the promise, which ends the wait.
  std::shared_ptr<std::promise<void>> listening;

  static void call(z_loaned_sample_t* sample, void* context) {
    const auto* self = static_cast<Callback*>(context);
    self->receiver->receive(self->via, sample);
  }
  static void drop(void* context) { delete static_cast<Callback*>(context); }
};

class ZenohSource final : public Source {
 public:
  ZenohSource(const ZenohOptions& options, shm::Interest wanted, std::size_t queue_bytes,
              const std::function<void()>& pause)
      : receiver_(std::make_shared<Receiver>(std::move(wanted), queue_bytes)),
        session_(options),
        pause_(pause ? pause : usual_pause) {
    for (const auto& expression : receiver_->expressions) subscribe(expression.value);
    if (!options.connect.empty() && session_.peers().empty()) {
      notice_ = os::printable(
          fmt::format("Zenoh has no answer from {} yet, and keeps trying", fmt::join(options.connect, " or ")));
    }
  }

  Event poll() override {
    refuse_inherited_zenoh();
    if (!notice_.empty()) return Notice{std::exchange(notice_, {})};
    Event event = receiver_->queue.poll();
    if (!std::holds_alternative<std::monostate>(event)) return event;
    // Pairs with receive().
    const std::uint64_t lost = receiver_->out_of_memory.exchange(0, std::memory_order_acquire);
    if (lost == 0) return event;
    return Gap{
        .cause = cause::no_memory, .count = lost, .time = receiver_->out_of_memory_at.load(std::memory_order_relaxed)};
  }

  bool prepare_wait() override {
    refuse_inherited_zenoh();
    return receiver_->queue.prepare_wait();
  }
  [[nodiscard]] int fd() const noexcept override { return receiver_->queue.fd(); }

  [[nodiscard]] std::string_view blind_spot() const noexcept override {
    return "Zenoh does not reveal what a publisher or a router drops under congestion, or what is sent while a link is "
           "down, unless the publisher numbers its messages, which dimos does not.";
  }

  void close() override {
    if (zenoh_inherited()) return;
    // Lets Zenoh's threads hand over what has reached this host but still sits in their sockets. Zenoh cannot say when
    // that is done, so this waits for a pause, and not for long, because a live robot never pauses.
    for (int round = 0; round < 4; ++round) {
      const std::uint64_t before = receiver_->calls.load(std::memory_order_relaxed);
      pause_();
      if (receiver_->calls.load(std::memory_order_relaxed) == before) break;
    }
    subscribers_.clear();
    listening_.reset();
    ended_.wait_for(callback_patience);
    receiver_->queue.seal();
  }

 private:
  void subscribe(const z_owned_keyexpr_t& expression) {
    z_owned_subscriber_t& subscriber = subscribers_.emplace_back().value;
    z_owned_closure_sample_t closure;
    z_closure_sample(&closure, Callback::call, Callback::drop, new Callback{receiver_, expression, listening_});
    if (z_declare_subscriber(session_.get(), &subscriber, z_loan(expression), z_move(closure), nullptr) == Z_OK) return;
    throw Error(Errc::system, fmt::format("cannot subscribe to Zenoh: {}; check its config file", zenoh_reason()));
  }

  std::shared_ptr<Receiver> receiver_;
  std::shared_ptr<std::promise<void>> listening_ = std::make_shared<std::promise<void>>();
  std::future<void> ended_ = listening_->get_future();
  ZenohSession session_;
  std::function<void()> pause_;
  std::list<ZenohOwned<z_owned_subscriber_t>> subscribers_;
  std::string notice_;
};

}  // namespace

std::unique_ptr<Source> make_zenoh_source(const ZenohOptions& options, shm::Interest wanted, std::size_t queue_bytes,
                                          const std::function<void()>& pause) {
  refuse_inherited_zenoh();  // Before the key expressions, which precede the session.
  return std::make_unique<ZenohSource>(options, std::move(wanted), queue_bytes, pause);
}

}  // namespace reel::transport
