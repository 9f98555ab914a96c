#include <algorithm>
#include <array>
#include <utility>

#include "sqlite/vfs/write_shims.hpp"

namespace reel::sqlite {
namespace {

class JournalFile final : public ShimFile {
 public:
  using ShimFile::ShimFile;

  int write(ByteView bytes, sqlite3_int64 offset) override {
    if (in_doubt_) return SQLITE_IOERR_WRITE;
    const bool ends_transaction = offset == 0 && std::ranges::equal(bytes, Header{});
    if (ends_transaction) {
      if (const int result = ShimFile::read(header_, 0); result != SQLITE_OK) return result;
    }
    const int result = ShimFile::write(bytes, offset);
    zeroed_ = ends_transaction && result == SQLITE_OK;
    return result;
  }

  int sync(int flags) override {
    const int result = ShimFile::sync(flags);
    if (std::exchange(zeroed_, false) && result != SQLITE_OK) in_doubt_ = ShimFile::write(header_, 0) != SQLITE_OK;
    return result;
  }

 private:
  using Header = std::array<std::byte, 28>;  // From SQLite's "Database File Format".

  Header header_{};
  bool zeroed_ = false;
  bool in_doubt_ = false;
};

}  // namespace

ShimVfs::Wrap guard_commit_point() {
  return [](sqlite3_file* real, int flags) -> std::unique_ptr<ShimFile> {
    if ((flags & SQLITE_OPEN_MAIN_JOURNAL) != 0) return std::make_unique<JournalFile>(real);
    return std::make_unique<ShimFile>(real);
  };
}

}  // namespace reel::sqlite
