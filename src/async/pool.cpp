#include "async/pool.hpp"

#include <algorithm>
#include <utility>
#include <vector>

#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/post.hpp>

#include "os/wait/thread.hpp"

namespace reel::async {

struct Pool::Impl {
  boost::asio::io_context context;
  std::vector<std::jthread> threads;
  // Last, so that it lets the threads end before they are joined.
  boost::asio::executor_work_guard<boost::asio::io_context::executor_type> work{context.get_executor()};
};

Pool::Pool(const char* name, unsigned threads) : impl_(std::make_unique<Impl>()) {
  if (threads == 0) threads = std::clamp(std::thread::hardware_concurrency(), 2U, 8U);
  for (unsigned i = 0; i < threads; ++i) {
    impl_->threads.push_back(os::start_thread(name, [&context = impl_->context] { context.run(); }));
  }
}

Pool::~Pool() = default;

std::size_t Pool::threads() const noexcept { return impl_->threads.size(); }

void Pool::post(std::function<void()> task) { boost::asio::post(impl_->context, std::move(task)); }

}  // namespace reel::async
