#include "rpc/driver.hpp"

#include <boost/asio/post.hpp>

namespace reel::rpc {

namespace asio = boost::asio;

namespace {

thread_local Task* follower = nullptr;  // Null outside a step.

}  // namespace

Task* place_after_step() noexcept { return follower != nullptr && !*follower ? follower : nullptr; }

/// The loop's one pending handler. If Asio destroys it uncalled, the endpoint learns that nothing drives it any more.
class Driver::Step {
 public:
  explicit Step(std::shared_ptr<Driver> driver) : driver_(std::move(driver)) {}
  Step(Step&& other) noexcept = default;
  ~Step() {
    if (driver_) driver_->endpoint_->deserted(nullptr);
  }

  void operator()(const boost::system::error_code& error = {}) {
    const std::shared_ptr<Driver> driver = std::move(driver_);
    Task next;
    Task* const outer = std::exchange(follower, &next);
    try {
      if (error) throw boost::system::system_error(error);
      driver->advance();
    } catch (...) {
      driver->endpoint_->deserted(std::current_exception());
    }
    follower = outer;
    // No lock is held, and the loop's next step is on its way, so the task may do or throw anything.
    if (next) std::move(next)();
  }

 private:
  std::shared_ptr<Driver> driver_;
};

Driver::Driver(const asio::any_io_executor& executor, std::shared_ptr<Endpoint> endpoint, Threading threading,
               os::Duration spin)
    : executor_(executor),
      endpoint_(std::move(endpoint)),
      spin_(spin),
      watch_(async::make_watch(threading)),
      readable_(executor, watch_->fd()),
      alarm_(executor) {}

void Driver::start() { asio::post(executor_, Step(shared_from_this())); }

void Driver::advance() {
  const os::Lock lock(mutex_);
  const std::optional<Endpoint::Rest> rest = endpoint_->pump();
  if (!rest) {
    if (std::exchange(alarm_bell_, nullptr) != nullptr) alarm_.cancel();  // It would keep the context running.
    return;
  }
  const auto has_work = [this] { return endpoint_->has_work(); };
  if (rest->busy || spin(spin_, rest->deadline, has_work) || !watch_->prepare(rest->bell, has_work)) return start();
  wake_at(*rest);
  readable_.wait(Step(shared_from_this()));
}

// The tick wakes us in any case, so a timer is needed only for the last stretch. Most calls end long before that.
void Driver::wake_at(const Endpoint::Rest& rest) {
  const os::Time now = os::Clock::now();
  if (rest.deadline - now > os::tick) return;
  if (alarm_bell_ == rest.bell.get() && now < alarm_.expiry() && alarm_.expiry() <= rest.deadline) return;
  alarm_bell_ = rest.bell.get();
  alarm_.expires_at(rest.deadline);
  alarm_.async_wait([bell = std::weak_ptr(rest.bell)](const boost::system::error_code& replaced) {
    if (const auto alive = bell.lock(); alive && !replaced) alive->kick();
  });
}

}  // namespace reel::rpc
