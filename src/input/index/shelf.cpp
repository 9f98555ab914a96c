#include "input/index/shelf.hpp"

#include <algorithm>
#include <atomic>
#include <list>
#include <map>
#include <memory>
#include <string>
#include <utility>

#include <fmt/format.h>
#include <sys/resource.h>

#include "input/index/open_file.hpp"
#include "os/error.hpp"
#include "os/file/lock_file.hpp"
#include "os/units.hpp"
#include "os/wait/mutex.hpp"

namespace reel::input {
namespace {

/// The files that nobody is using. A thread takes one out for as long as it loads, so that threads load in parallel.
class IdleFiles {
 public:
  using Key = std::pair<std::uint64_t, std::string>;

  /// A forked child gets its own. It must not even close its parent's connections, so no object is ever destroyed.
  static IdleFiles& of_process() {
    static constinit std::atomic<IdleFiles*> current = nullptr;
    IdleFiles* seen = current.load();
    if (seen != nullptr && !seen->fork_.inherited()) return *seen;
    auto fresh = std::make_unique<IdleFiles>();
    return current.compare_exchange_strong(seen, fresh.get()) ? *fresh.release() : *seen;
  }

  /// Null if there is none.
  [[nodiscard]] std::unique_ptr<OpenFile> take(const Key& key) {
    const os::Lock lock(mutex_);
    const auto found = by_key_.find(key);
    return found != by_key_.end() ? remove(found) : nullptr;
  }

  void put(Key key, std::unique_ptr<OpenFile> file) {
    const std::size_t bytes = file->held_bytes();
    std::vector<std::unique_ptr<OpenFile>> closing;  // After the lock has gone.
    const os::Lock lock(mutex_);
    const auto entry = by_key_.emplace(std::move(key), by_age_.end());
    entry->second = by_age_.insert(by_age_.end(), {std::move(file), bytes, entry});
    bytes_ += bytes;
    while (by_age_.size() > 1 && (by_age_.size() > files_max_ || bytes_ > bytes_max)) {
      closing.push_back(remove(by_age_.front().entry));
    }
  }

  void close(std::uint64_t owner) {
    std::vector<std::unique_ptr<OpenFile>> closing;
    const os::Lock lock(mutex_);
    for (auto at = by_key_.lower_bound({owner, ""}); at != by_key_.end() && at->first.first == owner;) {
      closing.push_back(remove(at++));
    }
  }

 private:
  static constexpr std::size_t bytes_max = 256 * os::mib;

  struct Idle;
  using ByKey = std::multimap<Key, std::list<Idle>::iterator>;
  struct Idle {
    std::unique_ptr<OpenFile> file;
    std::size_t bytes = 0;
    ByKey::iterator entry;
  };

  static std::size_t find_files_max() {
    rlimit limit{};
    return ::getrlimit(RLIMIT_NOFILE, &limit) == 0 ? std::min<std::size_t>(limit.rlim_cur / 4, 256) : 1;
  }

  std::unique_ptr<OpenFile> remove(ByKey::iterator entry) REEL_REQUIRES(mutex_) {
    std::unique_ptr<OpenFile> file = std::move(entry->second->file);
    bytes_ -= entry->second->bytes;
    by_age_.erase(entry->second);
    by_key_.erase(entry);
    return file;
  }

  os::ForkGuard fork_;
  std::size_t files_max_ = find_files_max();
  os::Mutex mutex_;
  std::list<Idle> by_age_ REEL_GUARDED_BY(mutex_);
  ByKey by_key_ REEL_GUARDED_BY(mutex_);
  std::size_t bytes_ REEL_GUARDED_BY(mutex_) = 0;
};

}  // namespace

void Shelf::load(std::span<const Entry> entries, bool whole, const std::function<void(const Row&)>& visit) const {
  IdleFiles& idle = IdleFiles::of_process();
  while (!entries.empty()) {
    const std::uint32_t number = entries.front().file;
    IdleFiles::Key key(owner, files.at(number).native());
    std::unique_ptr<OpenFile> file = idle.take(key);
    if (!file || !file->is_current()) file = OpenFile::open(files[number]);
    for (; !entries.empty() && entries.front().file == number; entries = entries.subspan(1)) {
      const Entry& entry = entries.front();
      std::optional<Row> row = file->load(stream, entry, whole);
      if (!row) {
        throw Error(Errc::damaged, fmt::format("{} has changed since the rows of {} were listed; open it anew",
                                               os::printable(key.second), os::printable(stream.name)));
      }
      if (entry.arrival >= 0) row->arrival = entry.arrival;
      visit(*row);
    }
    if (file->rest()) idle.put(std::move(key), std::move(file));
  }
}

void close_files_of(std::uint64_t owner) { IdleFiles::of_process().close(owner); }

}  // namespace reel::input
