#include "async/pool.hpp"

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
  for (unsigned i = 0; i < threads; ++i) {
    impl_->threads.push_back(os::start_thread(name, [&context = impl_->context] { context.run(); }));
  }
}

Pool::~Pool() = default;

void Pool::post(std::function<void()> task) { boost::asio::post(impl_->context, std::move(task)); }

}  // namespace reel::async
