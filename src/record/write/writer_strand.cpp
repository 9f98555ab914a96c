#include "record/write/writer_strand.hpp"

#include <cassert>
#include <future>

#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>

#include "async/await.hpp"
#include "record/write/black_box.hpp"
#include "record/write/write_loop.hpp"

namespace reel::record {

namespace asio = boost::asio;

WriterStrand::WriterStrand(const asio::io_context::executor_type& executor, const RecorderOptions& options,
                           const store::WriterOptions& store_options, Handover& handover, Log& log)
    : strand_(executor), handover_(handover) {
  std::exception_ptr thrown;  // Not in the future, whose last owner may be the other thread.
  std::packaged_task<void()> open([&] {
    try {
      if (options.snapshot) {
        output_ = std::make_unique<BlackBox>(options, store_options, handover, log);
      } else {
        output_ = std::make_unique<WriteLoop>(options, store_options, handover, log);
      }
    } catch (...) {
      thrown = std::current_exception();
    }
  });
  const std::future<void> opened = open.get_future();
  asio::post(strand_, [task = std::move(open)]() mutable { task(); });
  opened.wait();
  if (thrown) std::rethrow_exception(thrown);
}

// The conditions are named, because GCC 12 can destroy a lambda twice inside a co_await expression.

asio::awaitable<void> WriterStrand::run(std::function<void()> closing) {
  CommitQueue& queue = handover_.queue;
  const std::function<bool()> woken = [&queue] { return queue.writer_woken(); };
  for (Job job; job.kind != Job::Kind::close;) {
    assert(strand_.running_in_this_thread());
    job = output_->next_job();
    if (job.kind == Job::Kind::sleep) {
      co_await async::holds_by(job.until, queue.writer_wake(), woken);
    } else {
      output_->work(job);
    }
  }
  closing();
  output_->close();
  const Closer& closer = output_->closer();
  const std::function<bool()> closer_idle = [&closer] { return closer.all_closed().has_value(); };
  co_await async::wait_until(handover_.changed, closer_idle);
  output_->finish(closer.all_closed().value());
}

asio::awaitable<void> WriterStrand::close_parts(std::stop_token stop) {
  Closer& closer = output_->closer();
  const std::function<bool()> called = [&] { return closer.has_waiting() || stop.stop_requested(); };
  asio::steady_timer retry(co_await asio::this_coro::executor);
  for (;;) {
    co_await async::wait_until(handover_.changed, called);
    if (!closer.has_waiting()) co_return;
    if (closer.close_next()) continue;
    retry.expires_after(Cadence::lock_retry);
    co_await retry.async_wait(asio::use_awaitable);
  }
}

}  // namespace reel::record
