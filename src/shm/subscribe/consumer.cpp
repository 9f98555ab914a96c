#include "shm/subscribe/consumer.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "os/causes.hpp"
#include "os/error.hpp"

namespace reel::shm {
namespace {

/// A publisher that died between messages has lost nothing, so a few system calls a tick are soon enough for those.
constexpr std::size_t idle_checks_per_tick = 8;

}  // namespace

Consumer::Consumer(Interest interest, Yields yields, const OnStart& on_start)
    : interest_(std::move(interest)),
      yields_(yields),
      strangers_(Folder::from_environment()),
      since_(os::Clock::now()) {
  enrol(Folder::from_environment());
  discover();
  for (const auto& inlet : inlets_) {
    if (on_start) on_start(inlet->file(), inlet->earliest_sequence());
  }
  scan();  // Copies latched messages before newer ones replace them.
}

void Consumer::enrol(const Folder& folder) {
  registration_ = std::make_shared<const Registration>(folder, interest_, yields_);
  bell_ = std::shared_ptr<os::Doorbell>(registration_, &registration_->domain().bell(registration_->index()));
  must_discover_ = true;
}

bool Consumer::ready() {
  fork_.check("subscriber");
  if (interest_.delivery == Delivery::latest) {
    heap_.clear();  // What waits there may have been superseded.
  } else if (just_taken_ != nullptr && just_taken_->poll() && (took_message_ || just_taken_->has_message())) {
    // A loss that follows a loss waits for the next scan, or a lane that only ever drops could starve the rest.
    heap_.push_back({just_taken_->next_time_ns(), just_taken_});
    std::push_heap(heap_.begin(), heap_.end());
  }
  just_taken_ = nullptr;
  if (heap_.empty() || heap_.front().time_ns > horizon_ns_) scan();
  return !heap_.empty() || !notices_.empty();
}

Event Consumer::poll() {
  if (!ready()) return {};
  if (!notices_.empty()) {
    Event notice = std::move(notices_.front());
    notices_.pop_front();
    return notice;
  }
  std::pop_heap(heap_.begin(), heap_.end());
  just_taken_ = heap_.back().inlet;
  heap_.pop_back();
  Event event = just_taken_->take();
  took_message_ = std::holds_alternative<Message>(event);
  return event;
}

void Consumer::scan() {
  const os::Time now = scanned_at_ = os::Clock::now();
  if (now >= next_tick_) {
    // A little early, so that a timer of one tick always finds it due.
    next_tick_ = now + os::tick * 9 / 10;
    tick();
  }
  horizon_ns_ = now.time_since_epoch().count();
  gather();
  if (heap_.empty() || heap_.front().time_ns <= horizon_ns_) return;
  // It was published during the scan, perhaps just after one in a lane that we had passed.
  horizon_ns_ = heap_.front().time_ns;
  gather();
}

void Consumer::gather() {
  do {
    // Pairs with Outlet::announce(). Read first, so that a change during the listing causes another.
    const std::uint32_t epoch = registration_->domain().header().publishers_epoch.load(std::memory_order_acquire);
    must_discover_ |= std::exchange(publishers_epoch_, epoch) != epoch && !closed_;
    if (must_discover_) discover();

    heap_.clear();
    for (auto inlet = inlets_.begin(); inlet != inlets_.end();) {
      if ((*inlet)->poll()) {
        heap_.push_back({(*inlet)->next_time_ns(), inlet->get()});
      } else if ((*inlet)->finished()) {
        retire(**inlet);
        inlet = inlets_.erase(inlet);
        continue;
      }
      ++inlet;
    }
  } while (must_discover_);
  if (heap_.size() < 2) return;
  if (interest_.delivery == Delivery::latest) keep_newest_of_each_topic();
  std::make_heap(heap_.begin(), heap_.end());
}

void Consumer::keep_newest_of_each_topic() {
  Waiting* newest = nullptr;  // Of its topic so far: the list is still in the order of `inlets_`.
  for (Waiting& waiting : heap_) {
    if (!waiting.inlet->has_message()) continue;
    if (newest != nullptr && newest->inlet->file().topic() == waiting.inlet->file().topic()) {
      if (newest->time_ns > waiting.time_ns) std::swap(*newest, waiting);
      std::exchange(newest->inlet, nullptr)->skip();
    }
    newest = &waiting;
  }
  std::erase_if(heap_, [](const Waiting& waiting) { return waiting.inlet == nullptr; });
}

void Consumer::retire(const Inlet& inlet) {
  if (inlet.file().ending() == Ending::moved) {
    if (inlet.expected()) resume_at_[inlet.file().publisher()] = *inlet.expected();
    must_discover_ = true;
  }
  must_discover_ |= !unreadable_.empty();  // A descriptor is about to be free.
  inlet.let_name_go();
  TopicFile::reap(registration_->domain(), inlet.file().name());
}

void Consumer::tick() {
  for (const auto& inlet : inlets_) inlet->check_publisher(inlet->mid_message());
  for (std::size_t i = 0; i < std::min(idle_checks_per_tick, inlets_.size()); ++i) {
    inlets_[next_to_check_++ % inlets_.size()]->check_publisher(true);
  }
  must_discover_ |= !unreadable_.empty() || being_counted_;
  collect_tally();
  try {
    for (const Strangers::Stranger& stranger : strangers_.departed(scanned_at_)) {
      notices_.emplace_back(Trouble{Error(Errc::system, stranger.text), true, stranger.file});
      if (registration_->domain().folder().foreign_owner(stranger.file)) continue;
      considered_.erase(stranger.file);
      must_discover_ |= !closed_;
    }
  } catch (const Error&) {
    must_discover_ |= !closed_;  // The folder cannot be listed, which discover() reports.
  }
  if (closed_ || !registration_->domain().deleted()) return;

  // Known publishers are followed to their new files, but one may have come and gone while we were unreachable.
  const Folder folder = registration_->domain().folder();
  enrol(folder);
  notices_.emplace_back(
      Trouble{Error(Errc::not_found,
                    fmt::format("{} was deleted while in use, and has been made again; if systemd did that at a "
                                "logout, set RemoveIPC=no in logind.conf",
                                folder.path().string())),
              true});
  report_unknown_loss(cause::files_deleted);
}

void Consumer::collect_tally() {
  if (registration_->tally() == nullptr) return;
  for (Tally::Count& count : registration_->tally()->collect()) {
    notices_.emplace_back(
        Yielded{{.topic = std::move(count.topic),
                 .type = std::move(count.type),
                 .cause = cause::no_memory,
                 .count = count.messages},
                count.since_ns > 0 ? std::optional(os::Time(os::Duration(count.since_ns))) : std::nullopt});
  }
}

void Consumer::meet_stranger(const std::string& name, uid_t owner) {
  const std::optional<Strangers::Stranger> stranger = strangers_.meet(name, owner, interest_);
  if (!stranger) return;
  notices_.emplace_back(Trouble{Error(Errc::system, stranger->text), false, name});
  if (interest_.delivery == Delivery::queued)
    notices_.emplace_back(Loss{.topic = stranger->topic, .type = stranger->type, .cause = cause::source_failed});
  if (registration_->tally() != nullptr) registration_->tally()->refuse(name);
}

void Consumer::report_unknown_loss(std::string_view cause) {
  if (interest_.delivery == Delivery::queued) notices_.emplace_back(Loss{.cause = std::string(cause)});
}

void Consumer::discover() {
  must_discover_ = being_counted_ = false;
  for (const auto& inlet : inlets_) inlet->check_publisher(false);
  // What fails for want of a descriptor or of memory is reported once, and tried again.
  std::set<std::string> unreadable;
  const auto attempt = [&](const std::string& name, const auto& step) {
    try {
      step();
    } catch (const Error& error) {
      if (!unreadable_.contains(name)) notices_.emplace_back(Trouble{error});
      unreadable.insert(name);
    }
  };
  attempt("", [&] {
    std::set<std::string> present;
    for (const std::string& name : registration_->domain().folder().list(TopicFile::prefix)) {
      attempt(name, [&] {
        if (considered_.contains(name) || consider(name)) present.insert(name);
      });
    }
    considered_ = std::move(present);
  });
  unreadable_ = std::move(unreadable);
  collect_tally();  // After the listing, since a file is counted before it goes.
}

bool Consumer::consider(const std::string& name) {
  try {
    std::optional<TopicFile> file = TopicFile::open(registration_->domain().folder(), name);
    if (!file || interest_.match({file->topic(), file->type()}) == nullptr) return true;
    if (!interest_.accepts_type(file->type())) {
      notices_.emplace_back(Trouble{Error(
          Errc::type_mismatch,
          fmt::format("'{}' is published with type '{}', but this subscriber takes '{}'; give both the same type",
                      os::printable(file->topic()), os::printable(file->type()), os::printable(interest_.type)))});
      return true;
    }
    // A publisher that has moved keeps its order only if its old file is emptied first.
    const std::uint64_t publisher = file->publisher();
    if (std::ranges::any_of(inlets_, [&](const auto& inlet) { return inlet->file().publisher() == publisher; }))
      return false;

    if (const TopicFile::Claim claim = file->claim(*registration_); claim != TopicFile::Claim::granted) {
      being_counted_ |= claim == TopicFile::Claim::being_counted;
      return claim == TopicFile::Claim::counted;
    }
    const auto resume = resume_at_.extract(publisher);
    auto inlet = std::make_shared<Inlet>(std::move(*file), registration_, interest_.delivery,
                                         resume ? std::optional(resume.mapped()) : std::nullopt);
    if (closed_) inlet->cut_off();
    const auto topic_of = [](const auto& other) -> const std::string& { return other->file().topic(); };
    const auto siblings = std::ranges::equal_range(inlets_, topic_of(inlet), {}, topic_of);
    // A newcomer often replaces one that crashed, and a crash loop must not outrun the tick's few checks.
    for (const auto& sibling : siblings) sibling->check_publisher(true);
    inlets_.insert(siblings.end(), inlet);
  } catch (const Error& error) {
    if (const std::optional<uid_t> owner = registration_->domain().folder().foreign_owner(name)) {
      meet_stranger(name, *owner);
      return true;
    }
    if (error.code() != Errc::damaged && error.code() != Errc::version_mismatch) throw;
    notices_.emplace_back(Trouble{error});
    report_unknown_loss(cause::damaged);
  }
  return true;
}

void Consumer::close() {
  if (closed_) return;
  tick();
  discover();
  // The cut comes first: all that lies before it was published while we still wanted it.
  for (const auto& inlet : inlets_) inlet->cut_off();
  registration_->close();
  if (!unreadable_.empty()) report_unknown_loss(cause::source_failed);
  if (being_counted_) report_unknown_loss(cause::no_memory);
  closed_ = true;
}

}  // namespace reel::shm
