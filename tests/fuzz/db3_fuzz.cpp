// A bag's database. What follows the word WAL! is its WAL.

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <string>

#include <fcntl.h>

#include "formats/rosbag2/bag.hpp"
#include "fuzz.hpp"
#include "os/file/fd.hpp"
#include "support/db3.hpp"

namespace {

using namespace reel;

constexpr std::string_view divider = "WAL!";

/// SQLite opens only files that have a name.
struct Folder {
  Folder() { fuzz::require(::mkdtemp(path.data()) != nullptr, "there is a folder for temporary files"); }
  ~Folder() {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
  }

  std::string path = std::filesystem::temp_directory_path() / "reel-fuzz-XXXXXX";
};

std::string file(const char* name) {
  static const Folder folder;
  return folder.path + "/" + name;
}

std::string content(const std::string& path) {
  const os::Fd fd = os::Fd::open(path, O_RDONLY);
  Bytes bytes(os::file_size(fd.get()));
  os::read_at(fd.get(), bytes, 0);
  return std::string(fuzz::text(bytes));
}

void put(const std::string& path, ByteView bytes) {
  std::filesystem::remove(path);
  os::write_at(os::Fd::open(path, O_WRONLY | O_CREAT, 0600).get(), bytes, 0);
}

std::vector<std::int64_t> times_of(formats::Log& log, std::size_t size) {
  std::vector<std::int64_t> times;
  std::size_t bytes = 0;
  const auto walk = log.walk({});
  while (const formats::LogMessage* message = walk->next()) {
    fuzz::require(message->channel < log.contents().channels.size(), "a message has a channel");
    fuzz::require(walk->load().size() == message->size, "a message is whole");
    bytes += message->size;
    times.push_back(message->envelope->reception_ns);
  }
  fuzz::require(bytes <= 2 * size, "the messages are not much larger than the file");
  return times;
}

}  // namespace

std::vector<Bytes> reel::fuzz::seeds() {
  const test::Db3Writer tree(file("tree.db3"), 1, "PRAGMA page_size = 512");
  const test::Db3Writer logged(file("logged.db3"), 1, "PRAGMA page_size = 512");
  for (const test::Db3Writer* bag : {&tree, &logged}) {
    bag->topic("/a", "p/msg/A");
    bag->topic("/b", "p/msg/B");
  }
  tree.message(1, 20, Bytes(1300, std::byte{1}));
  tree.message(1, 30, Bytes(300, std::byte{2}));
  tree.message(2, 10, {});
  logged.sql("PRAGMA journal_mode = WAL");
  logged.message(1, 5, Bytes(9));
  logged.message(2, 6, Bytes(9));
  return {bytes(content(file("tree.db3"))),
          bytes(content(file("logged.db3")) + std::string(divider) + content(file("logged.db3-wal")))};
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const ByteView input = fuzz::view(data, size);
  const std::size_t end = std::min(fuzz::text(input).find(divider), size);
  put(file("a.db3"), input.first(end));
  put(file("a.db3-wal"), input.subspan(std::min(end + divider.size(), size)));
  std::unique_ptr<formats::Log> log;
  try {
    (void)formats::is_db3(file("a.db3"));
    log = formats::open_db3(file("a.db3"), {});
  } catch (const Error&) {
    return 0;
  }
  const std::vector<std::int64_t> times = times_of(*log, size);
  fuzz::require(times == times_of(*log, size), "every walk gives the same");
  std::uint64_t counted = 0;
  for (const formats::Channel& channel : log->contents().channels) counted += channel.messages;
  fuzz::require(counted == times.size() || !log->contents().damage.empty(), "only damage takes a counted message");
  return 0;
}
