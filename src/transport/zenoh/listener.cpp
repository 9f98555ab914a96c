#include "transport/zenoh/listener.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <span>
#include <thread>
#include <utility>

#include <fmt/format.h>

#include "os/causes.hpp"
#include "os/error.hpp"

namespace reel::transport {
namespace {

/// A callback only copies, so this passes only if its thread gets no processor.
constexpr std::chrono::milliseconds callback_patience{250};

void usual_pause() { std::this_thread::sleep_for(std::chrono::milliseconds(100)); }

using KeyExpression = std::shared_ptr<const ZenohOwned<z_owned_keyexpr_t>>;

/// Canonical, and without those that another one includes.
std::vector<KeyExpression> fewest(const std::vector<std::string>& texts) {
  const auto includes = [](const KeyExpression& whole, const KeyExpression& part) {
    return z_keyexpr_includes(z_loan(whole->value), z_loan(part->value));
  };
  std::vector<KeyExpression> kept;
  for (const std::string& text : texts) {
    const auto next = std::make_shared<ZenohOwned<z_owned_keyexpr_t>>();
    if (z_keyexpr_from_str_autocanonize(&next->value, text.c_str()) != Z_OK) {
      throw Error(Errc::invalid_argument, fmt::format("Zenoh cannot subscribe to '{}': {}; change the topic pattern",
                                                      os::printable(text), zenoh_reason()));
    }
    if (std::ranges::any_of(kept, [&](const KeyExpression& old) { return includes(old, next); })) continue;
    std::erase_if(kept, [&](const KeyExpression& old) { return includes(next, old); });
    kept.push_back(next);
  }
  return kept;
}

}  // namespace

Bytes copy_of(const z_loaned_bytes_t* bytes) {
  Bytes copy;
  copy.reserve(z_bytes_len(bytes));
  z_bytes_slice_iterator_t slices = z_bytes_get_slice_iterator(bytes);
  for (z_view_slice_t slice; z_bytes_slice_iterator_next(&slices, &slice);) {
    const auto part = std::as_bytes(std::span(z_slice_data(z_loan(slice)), z_slice_len(z_loan(slice))));
    copy.insert(copy.end(), part.begin(), part.end());
  }
  return copy;
}

struct ZenohListener::Counts {
  std::atomic<std::uint64_t> calls = 0;  ///< Relaxed: only a sign of activity.
  std::atomic<std::uint64_t> out_of_memory = 0;
  std::atomic<os::Time> out_of_memory_at;
};

struct ZenohListener::Callback {
  Handler handler;
  std::shared_ptr<Counts> counts;
  std::shared_ptr<std::promise<void>> listening;

  static void call(z_loaned_sample_t* sample, void* context) noexcept {
    const auto* self = static_cast<Callback*>(context);
    Counts& counts = *self->counts;
    counts.calls.fetch_add(1, std::memory_order_relaxed);
    try {
      self->handler(sample);
    } catch (const std::bad_alloc&) {
      counts.out_of_memory_at.store(os::Clock::now(), std::memory_order_relaxed);
      // Pairs with the exchange in poll(), for that time.
      counts.out_of_memory.fetch_add(1, std::memory_order_release);
    }
  }
  static void drop(void* context) { delete static_cast<Callback*>(context); }
};

ZenohListener::ZenohListener(const ZenohSession& session, std::function<void()> pause)
    : session_(session), pause_(pause ? std::move(pause) : usual_pause), counts_(std::make_shared<Counts>()) {}

z_owned_closure_sample_t ZenohListener::closure(Handler handler) const {
  z_owned_closure_sample_t made;
  z_closure_sample(&made, Callback::call, Callback::drop, new Callback{std::move(handler), counts_, listening_});
  return made;
}

void ZenohListener::subscribe(const std::vector<std::string>& expressions, const Handler& handler) {
  const auto meeting = [](const z_loaned_keyexpr_t* key) {
    return [key](const KeyExpression& other) { return z_keyexpr_intersects(z_loan(other->value), key); };
  };
  std::vector<KeyExpression> declared;
  for (const KeyExpression& expression : fewest(expressions)) {
    // A sample comes once for each expression that it matches, and the first of those takes it.
    std::vector<KeyExpression> rivals = declared;
    std::erase_if(rivals, std::not_fn(meeting(z_loan(expression->value))));
    z_owned_subscriber_t& subscriber = subscribers_.emplace_back().value;
    z_owned_closure_sample_t once = closure([handler, rivals, meeting](const z_loaned_sample_t* sample) {
      if (z_sample_kind(sample) == Z_SAMPLE_KIND_PUT && std::ranges::none_of(rivals, meeting(z_sample_keyexpr(sample))))
        handler(sample);
    });
    if (z_declare_subscriber(session_.get(), &subscriber, z_loan(expression->value), z_move(once), nullptr) != Z_OK)
      throw Error(Errc::system, fmt::format("cannot subscribe to Zenoh: {}; check its config file", zenoh_reason()));
    declared.push_back(expression);
  }
}

void ZenohListener::watch_tokens(const z_loaned_keyexpr_t* expression, Handler handler) {
  z_liveliness_subscriber_options_t options;
  z_liveliness_subscriber_options_default(&options);
  options.history = true;
  z_owned_subscriber_t& subscriber = subscribers_.emplace_back().value;
  z_owned_closure_sample_t each = closure(std::move(handler));
  if (z_liveliness_declare_subscriber(session_.get(), &subscriber, expression, z_move(each), &options) == Z_OK) return;
  throw Error(Errc::system, fmt::format("cannot watch Zenoh's nodes: {}; check its config file", zenoh_reason()));
}

Event ZenohListener::poll() {
  // Pairs with Callback::call().
  const std::uint64_t lost = counts_->out_of_memory.exchange(0, std::memory_order_acquire);
  if (lost == 0) return {};
  return Gap{
      .cause = cause::no_memory, .count = lost, .time = counts_->out_of_memory_at.load(std::memory_order_relaxed)};
}

void ZenohListener::await_pause() const {
  for (int round = 0; round < 4; ++round) {
    const std::uint64_t before = counts_->calls.load(std::memory_order_relaxed);
    pause_();
    if (counts_->calls.load(std::memory_order_relaxed) == before) break;
  }
}

void ZenohListener::close() {
  subscribers_.clear();
  listening_.reset();
  ended_.wait_for(callback_patience);
}

}  // namespace reel::transport
