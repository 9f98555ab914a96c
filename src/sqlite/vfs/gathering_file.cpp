#include "sqlite/vfs/gathering_file.hpp"

#include <algorithm>
#include <utility>

#include <fcntl.h>

#include "sqlite/database.hpp"

namespace reel::sqlite {
namespace {

/// The largest power of two that the stock VFS writes in one call.
constexpr std::size_t stock_bytes_max = 64 << 10;

}  // namespace

int GatheringFile::sync(int flags) {
  int result = flush();
  if (result == SQLITE_OK) result = ShimFile::sync(flags);
  after_sync();
  return result;
}

int GatheringFile::hold(ByteView bytes, sqlite3_int64 offset) noexcept {
  try {
    if (!behind_) {
      behind_.emplace(shape_, descriptor() >= 0 ? make_queue_(descriptor()) : nullptr,
                      [this](ByteView part, std::int64_t at) { return write_now(part, at); });
    }
  } catch (const std::exception&) {
    return write_now(bytes, offset);  // Short of memory or threads, writing goes on, only slower.
  }
  return behind_->write(bytes, offset);
}

int GatheringFile::write_now(ByteView bytes, sqlite3_int64 offset) noexcept {
  int result = SQLITE_OK;
  for (std::size_t done = 0; done < bytes.size() && result == SQLITE_OK; done += stock_bytes_max) {
    result = ShimFile::write(bytes.subspan(done, std::min(stock_bytes_max, bytes.size() - done)),
                             offset + static_cast<sqlite3_int64>(done));
  }
  return result;
}

int GatheringFile::descriptor() noexcept {
  if (!descriptor_) descriptor_ = ShimVfs::innermost(real()) == real() ? descriptor_of(real(), path_) : -1;
  return *descriptor_;
}

void GatheringFile::uncache_new_pages(sqlite3_int64 begin) noexcept {
  sqlite3_int64 end = 0;
  if (descriptor() < 0 || size(&end) != SQLITE_OK) return;
  begin = std::max(begin, std::exchange(uncached_until_, end));
  if (begin < end) ::posix_fadvise(descriptor(), begin, 0, POSIX_FADV_DONTNEED);
}

}  // namespace reel::sqlite
