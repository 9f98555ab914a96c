// Late writes against a model of the file, on a device that reorders and fails them.

#include "sqlite/vfs/write_behind.hpp"

#include <deque>
#include <random>

#include "support/support.hpp"

namespace reel::test {
namespace {

using sqlite::WriteBehind;

constexpr WriteBehind::Shape shape{.chunk_bytes = 256, .gathering = 3, .chunks = 6};
constexpr std::size_t file_bytes = 16 * shape.chunk_bytes;
constexpr int failure = 10;

/// Takes each write's bytes at any time between its start and its finish, as DMA does.
class Unruly final : public os::WriteQueue {
 public:
  Unruly(Bytes& file, std::mt19937& random, unsigned fails_one_in)
      : file_(file), random_(random), fails_one_in_(fails_one_in) {}

  void start(Write write) noexcept override {
    EXPECT_LT(writes_.size(), depth);
    writes_.push_back({write});
    land(writes_[random_() % writes_.size()]);
  }
  bool finish_oldest() noexcept override {
    land(writes_[random_() % writes_.size()]);
    land(writes_.front());
    const bool whole = *writes_.front().whole;
    writes_.pop_front();
    return whole;
  }

 private:
  struct Started {
    Write write;
    std::optional<bool> whole;
  };

  void land(Started& started) {
    if (started.whole) return;
    started.whole = random_() % fails_one_in_ != 0;
    const ByteView bytes = started.write.bytes;
    std::ranges::copy(*started.whole ? bytes : bytes.first(bytes.size() / 2), &file_[started.write.offset]);
  }

  Bytes& file_;
  std::mt19937& random_;
  unsigned fails_one_in_;
  std::deque<Started> writes_;
};

/// Mostly where the last one ended, as SQLite writes, and now and then anywhere.
struct Scribbler {
  int write(WriteBehind& behind) {
    if (random() % 3 == 0 || offset >= file_bytes) offset = random() % file_bytes;
    Bytes bytes(std::min<std::size_t>(1 + random() % (random() % 8 == 0 ? 700 : 9), file_bytes - offset));
    for (std::byte& byte : bytes) byte = static_cast<std::byte>(random());
    std::ranges::copy(bytes, &model[offset]);
    return behind.write(bytes, static_cast<std::int64_t>(std::exchange(offset, offset + bytes.size() + random() % 2)));
  }

  std::mt19937 random;
  Bytes model = Bytes(file_bytes);
  std::size_t offset = 0;
};

TEST(WriteBehind, WhatIsSettledOrFlushedIsTheLastThatWasWritten) {
  for (unsigned seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    Scribbler scribbler{std::mt19937(seed)};
    Bytes file(file_bytes);
    WriteBehind behind(shape, seed % 3 == 0 ? nullptr : std::make_unique<Unruly>(file, scribbler.random, 5),
                       [&](ByteView bytes, std::int64_t offset) {
                         std::ranges::copy(bytes, &file[offset]);
                         return 0;
                       });
    for (int step = 0; step < 400; ++step) {
      ASSERT_EQ(scribbler.write(behind), 0);
      if (scribbler.random() % 20 != 0) continue;
      const std::size_t offset = scribbler.random() % (file_bytes - 300);
      ASSERT_EQ(behind.settle(static_cast<std::int64_t>(offset), 300), 0);
      ASSERT_EQ(text(ByteView(file).subspan(offset, 300)), text(ByteView(scribbler.model).subspan(offset, 300)));
    }
    ASSERT_EQ(behind.flush(), 0);
    ASSERT_EQ(file, scribbler.model);
  }
}

TEST(WriteBehind, AFailureIsReturnedOnceByTheFlushAtTheLatestAndLeavesNothingUnderWay) {
  for (unsigned seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    Scribbler scribbler{std::mt19937(seed)};
    Bytes file(file_bytes);
    int failed = 0;
    WriteBehind behind(shape, std::make_unique<Unruly>(file, scribbler.random, 3), [&](ByteView, std::int64_t) {
      ++failed;
      return failure;
    });
    int result = 0;
    for (unsigned step = 0; step < 40 + seed && result == 0; ++step) result = scribbler.write(behind);
    if (result == 0) result = behind.flush();
    ASSERT_EQ(result, failure);
    const Bytes left = file;
    EXPECT_EQ(behind.flush(), 0);
    EXPECT_EQ(file, left);
    EXPECT_EQ(failed, 1);
  }
}

TEST(WriteBehind, JoinsPagesThatComeALittleOutOfOrder) {
  std::vector<std::size_t> sizes;
  WriteBehind behind(shape, nullptr, [&](ByteView bytes, std::int64_t offset) {
    EXPECT_EQ(reinterpret_cast<std::uintptr_t>(bytes.data()) % shape.chunk_bytes, offset % shape.chunk_bytes);
    sizes.push_back(bytes.size());
    return 0;
  });
  for (const int page : {0, 2, 3, 4, 6, 1, 7, 8, 9, 5, 10, 11}) ASSERT_EQ(behind.write(Bytes(64), page * 64), 0);
  ASSERT_EQ(behind.flush(), 0);
  EXPECT_THAT(sizes, testing::ElementsAre(256, 256, 256));
}

}  // namespace
}  // namespace reel::test
