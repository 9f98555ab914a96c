#include "support/watched_disk.hpp"

#include <algorithm>
#include <atomic>
#include <mutex>

#include <sys/stat.h>

#include "sqlite/vfs/shim_vfs.hpp"
#include "support/support.hpp"

namespace reel::test {

namespace fs = std::filesystem;
using Answer = WatchedDisk::Answer;
using Call = WatchedDisk::Call;
using Kind = DiskEvent::Kind;

namespace {
std::atomic<WatchedDisk::Impl*> current;
// A static link wraps SQLite's own calls too, which then come from inside one that is being watched.
thread_local bool inside_a_call = false;
}  // namespace

struct WatchedDisk::Impl {
  class File final : public sqlite::ShimFile {
   public:
    File(sqlite3_file* real, Impl& disk) : ShimFile(real), real_(real), disk_(disk) {}

    int read(std::span<std::byte> buffer, sqlite3_int64 offset) override {
      const std::lock_guard lock(disk_.mutex);
      return disk_.ask(Call::read) == Answer::fail ? SQLITE_IOERR_READ : ShimFile::read(buffer, offset);
    }
    int write(ByteView bytes, sqlite3_int64 offset) override {
      const std::lock_guard lock(disk_.mutex);
      const bool fails = disk_.ask(Call::write) == Answer::fail;
      if (fails) bytes = bytes.first(bytes.size() / 1024 * 512);
      if (bytes.empty()) return SQLITE_IOERR_WRITE;
      disk_.events.push_back({Kind::write, number(), static_cast<std::uint64_t>(offset), text(bytes)});
      const int result = ShimFile::write(bytes, offset);
      return fails ? SQLITE_IOERR_WRITE : result;
    }
    int truncate(sqlite3_int64 size) override {
      const std::lock_guard lock(disk_.mutex);
      if (disk_.ask(Call::truncate) == Answer::fail) return SQLITE_IOERR_TRUNCATE;
      disk_.events.push_back({Kind::truncate, number(), static_cast<std::uint64_t>(size)});
      return ShimFile::truncate(size);
    }
    int sync(int /*flags*/) override {
      const std::lock_guard lock(disk_.mutex);
      return disk_.sync(number()) ? SQLITE_OK : SQLITE_IOERR_FSYNC;
    }

   private:
    [[nodiscard]] int number() const { return disk_.opened.at(real_); }

    sqlite3_file* real_;
    Impl& disk_;
  };

  explicit Impl(fs::path watched) : folder(std::move(watched)) {
    naming.zName = "watched-names";
    naming.xOpen = [](sqlite3_vfs* /*self*/, const char* name, sqlite3_file* file, int flags, int* granted) {
      Impl& disk = *current;
      file->pMethods = nullptr;
      return disk.change_names(Call::open, SQLITE_CANTOPEN, [&] {
        const int result = disk.stock->xOpen(disk.stock, name, file, flags, granted);
        disk.look();
        const auto found = name != nullptr ? disk.names.find(fs::path(name).filename()) : disk.names.end();
        disk.opened[file] = found != disk.names.end() ? disk.numbers.at(found->second) : -1;
        return result;
      });
    };
    naming.xDelete = [](sqlite3_vfs* /*self*/, const char* name, int sync_folder) {
      Impl& disk = *current;
      return disk.change_names(Call::unlink, SQLITE_IOERR_DELETE,
                               [&] { return disk.stock->xDelete(disk.stock, name, sync_folder); });
    };
    sqlite3_vfs_register(&naming, 0);
    vfs.emplace(naming.zName, [this](sqlite3_file* real, int) { return std::make_unique<File>(real, *this); });
  }
  ~Impl() { sqlite3_vfs_unregister(&naming); }

  int change_names(Call call, int failure, const std::function<int()>& act) {
    const std::lock_guard lock(mutex);
    if (ask(call) == Answer::fail) return errno = EIO, failure;
    look();
    inside_a_call = true;
    const int result = act();
    const int error = errno;
    inside_a_call = false;
    look();
    return errno = error, result;
  }

  /// Empty if `fd` is none of ours.
  std::optional<bool> sync_descriptor(int fd) {
    const std::lock_guard lock(mutex);
    struct stat file{};
    struct stat ours{};
    if (::fstat(fd, &file) != 0 || ::stat(folder.c_str(), &ours) != 0 || file.st_dev != ours.st_dev) return {};
    look();
    if (numbers.contains(file.st_ino)) return sync(numbers.at(file.st_ino));
    if (file.st_ino != ours.st_ino) return {};
    const Answer answer = ask(Call::sync_folder);
    if (answer == Answer::obey) events.push_back({Kind::sync_folder});
    return answer != Answer::fail;
  }

  // These need `mutex`.

  [[nodiscard]] Answer ask(Call call) const { return hook ? hook(call) : Answer::obey; }

  bool sync(int file) {
    const Answer answer = ask(Call::sync);
    if (answer != Answer::pretend) events.push_back({answer == Answer::obey ? Kind::sync : Kind::failed_sync, file});
    return answer != Answer::fail;
  }

  /// Logs how the names have changed since it last looked.
  void look() {
    std::map<std::string, ino_t> found;
    for (const auto& entry : fs::directory_iterator(folder)) {
      struct stat status{};
      if (::stat(entry.path().c_str(), &status) == 0) found[entry.path().filename()] = status.st_ino;
    }
    std::map<std::string, ino_t> gone = names;
    std::erase_if(gone, [&](const auto& old) { return found.contains(old.first) && found[old.first] == old.second; });
    for (const auto& [name, inode] : found) {
      if (names.contains(name) && !gone.contains(name)) continue;
      if (!numbers.contains(inode)) adopt(name, inode);
      const auto old = std::ranges::find(gone, inode, &decltype(gone)::value_type::second);
      const std::string from = old != gone.end() ? old->first : "";
      events.push_back({.kind = Kind::rename, .file = numbers.at(inode), .from = from, .to = name});
      gone.erase(from);
    }
    for (const auto& [name, inode] : gone) {
      if (!found.contains(name)) events.push_back({.kind = Kind::rename, .from = name});
    }
    names = std::move(found);
    // A new file may get the inode of a deleted one.
    std::erase_if(numbers, [&](const auto& known) {
      return std::ranges::count(names, known.first, &decltype(names)::value_type::second) == 0;
    });
  }

  /// A file that is new and not empty is a copy. Reading one that SQLite has open would drop its locks.
  void adopt(const std::string& name, ino_t inode) {
    numbers[inode] = next_number++;
    if (name.ends_with("-shm") || fs::file_size(folder / name) == 0) return;
    events.push_back({Kind::write, numbers[inode], 0, text(read_file(folder / name))});
  }

  fs::path folder;
  sqlite3_vfs* stock = sqlite3_vfs_find(nullptr);
  sqlite3_vfs naming = *stock;
  std::optional<sqlite::ShimVfs> vfs;

  std::mutex mutex;  // Guards all below, and is held across each call so that the log has their true order.
  Hook hook;
  std::vector<DiskEvent> events;
  std::map<std::string, ino_t> names;
  std::map<ino_t, int> numbers;
  std::map<const sqlite3_file*, int> opened;
  int next_number = 0;
};

WatchedDisk::WatchedDisk(const fs::path& folder, const Image& image) : impl_(std::make_unique<Impl>(folder)) {
  unpack(image, folder);
  impl_->look();
  for (int file = 0; file < impl_->next_number; ++file) impl_->sync(file);
  impl_->events.push_back({Kind::sync_folder});
  current = impl_.get();
}

WatchedDisk::~WatchedDisk() { current = nullptr; }

const std::string& WatchedDisk::vfs() const { return impl_->vfs->name(); }

const fs::path& WatchedDisk::folder() const { return impl_->folder; }

void WatchedDisk::set_hook(Hook hook) {
  const std::lock_guard lock(impl_->mutex);
  impl_->hook = std::move(hook);
}

const std::vector<DiskEvent>& WatchedDisk::events() const {
  const std::lock_guard lock(impl_->mutex);
  impl_->look();
  return impl_->events;
}

std::size_t WatchedDisk::now() const {
  const std::lock_guard lock(impl_->mutex);
  return impl_->events.size();
}

// The names are those of the linker's --wrap.
int real_link(const char* from, const char* to) asm("__real_link");
int real_unlink(const char* path) asm("__real_unlink");
int real_rename(int from_folder, const char* from, int to_folder, const char* to, unsigned flags)  //
    asm("__real_renameat2");
int real_fsync(int fd) asm("__real_fsync");
int watched_link(const char* from, const char* to) asm("__wrap_link");
int watched_unlink(const char* path) asm("__wrap_unlink");
int watched_rename(int from_folder, const char* from, int to_folder, const char* to, unsigned flags)  //
    asm("__wrap_renameat2");
int watched_fsync(int fd) asm("__wrap_fsync");

namespace {

WatchedDisk::Impl* watching() { return inside_a_call ? nullptr : current.load(); }

int watch(Call call, const fs::path& path, const std::function<int()>& act) {
  WatchedDisk::Impl* disk = watching();
  return disk != nullptr && path.parent_path() == disk->folder ? disk->change_names(call, -1, act) : act();
}

}  // namespace

int watched_link(const char* from, const char* to) {
  return watch(Call::link, to, [&] { return real_link(from, to); });
}

int watched_unlink(const char* path) {
  return watch(Call::unlink, path, [&] { return real_unlink(path); });
}

int watched_rename(int from_folder, const char* from, int to_folder, const char* to, unsigned flags) {
  return watch(Call::rename, to, [&] { return real_rename(from_folder, from, to_folder, to, flags); });
}

int watched_fsync(int fd) {
  WatchedDisk::Impl* disk = watching();
  const std::optional<bool> synced = disk != nullptr ? disk->sync_descriptor(fd) : std::nullopt;
  if (!synced) return real_fsync(fd);
  errno = EIO;
  return *synced ? 0 : -1;
}

}  // namespace reel::test
