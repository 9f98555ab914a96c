#include "os/file/write_queue.hpp"

#include <fcntl.h>

#include "os/file/fd.hpp"
#include "support/wait_paths.hpp"

namespace reel::test {
namespace {

class WriteQueue : public OnWaitPath {};
REEL_ON_BOTH_WAIT_PATHS(WriteQueue);

TEST_P(WriteQueue, WritesAllThatIsStartedAtFullDepth) {
  constexpr std::size_t count = 10 * os::WriteQueue::depth;
  constexpr std::size_t size = 100;
  const Bytes content = counted(1, count * size);
  for (const auto make : {os::WriteQueue::direct, os::WriteQueue::buffered}) {
    const os::Fd file = os::Fd::open(scratch() / "file", O_WRONLY | O_CREAT | O_TRUNC, 0600);
    const auto queue = make(file.get());
    for (std::size_t i = 0; i < count + os::WriteQueue::depth; ++i) {
      if (i >= os::WriteQueue::depth) {
        ASSERT_TRUE(queue->finish_oldest());
      }
      if (i < count) queue->start({ByteView(content).subspan(i * size, size), i * size});
    }
    EXPECT_EQ(read_file(scratch() / "file"), content);
  }
}

TEST_P(WriteQueue, SaysThatAWriteFailed) {
  const os::Fd full = os::Fd::open("/dev/full", O_WRONLY);
  const Bytes bytes(100);
  for (const auto make : {os::WriteQueue::direct, os::WriteQueue::buffered}) {
    const auto queue = make(full.get());
    queue->start({bytes, 0});
    EXPECT_FALSE(queue->finish_oldest());
  }
}

}  // namespace
}  // namespace reel::test
