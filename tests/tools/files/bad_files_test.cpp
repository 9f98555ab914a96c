// Every command that takes a file, on every kind of bad one.

#include <random>

#include <sys/stat.h>

#include "msg/samples.hpp"
#include "store/endings.hpp"
#include "tools/program.hpp"

namespace reel::test {
namespace {

namespace fs = std::filesystem;
using testing::AnyOf;
using testing::ContainsRegex;
using testing::HasSubstr;

constexpr std::size_t page_bytes = 8192;

/// Its extension tells `play` what to take it for.
std::string bad_name = "run.db";
fs::path bad_file() { return scratch() / "bad" / bad_name; }

/// Empties the folder, and puts `content` into the file.
void reset(ByteView content) {
  fs::remove_all(bad_file().parent_path());
  fs::create_directory(bad_file().parent_path());
  write_file(bad_file(), content);
}

Bytes sound_file() {
  record_sample();
  return read_file(output());
}

Arguments command_line(const std::string& command) {
  if (command == "cut" || command == "merge" || command == "report")
    return {command, bad_file(), "-o", scratch() / "out"};
  if (command == "convert") return {command, bad_file(), scratch() / "out.mcap"};
  if (command != "append" && command != "replace-streams") return {command, bad_file()};
  return {"record", "-o", bad_file(), "--on-existing", command, "--duration", "1ms", "--queue-size", "1MiB"};
}

/// The error names the file, matches `cause`, and goes on to say what to do.
void expect_refusal_by(const std::string& command, const std::string& cause, int status = 1) {
  const auto before = fingerprint(bad_file());
  const Finished finished = run_reel(command_line(command));
  EXPECT_EQ(finished.status, status) << finished.err;
  EXPECT_THAT(finished.err, ContainsRegex(fmt::format("error.*{}.*({}).*; [a-z`]", bad_file().native(), cause)));
  EXPECT_EQ(fingerprint(bad_file()), before);
}

TEST(BadLog, PlaySaysWhatIsWrongWithIt) {
  bad_name = "run.lcm";
  reset(bytes("hello, world: this is no log"));
  expect_refusal_by("play", "not an LCM log");
  reset({});
  expect_refusal_by("play", "empty");
  const auto expect_one_played = [](const char* place) {
    const Finished finished = run_reel(command_line("play"));
    EXPECT_EQ(finished.status, 3) << finished.err;
    EXPECT_THAT(finished.err, HasSubstr(place));
    EXPECT_THAT(finished.out, HasSubstr("Published 1 message "));
  };
  Bytes log = lcm_log({{"ab", counted(0)}, {"ab", counted(1)}});
  reset(ByteView(log).first(log.size() - 1));
  expect_one_played("cut short: bytes 38 to 75");
  log[log.size() / 2] ^= std::byte{0x55};
  reset(log);
  expect_one_played("bytes 38 to 76");
  fs::remove(bad_file());
  ASSERT_EQ(::mkfifo(bad_file().c_str(), 0600), 0);
  expect_refusal_by("play", "not a regular file", 2);
  bad_name = "run.db";
}

class BadFile : public testing::TestWithParam<std::string> {
 protected:
  [[nodiscard]] static bool records() { return GetParam() == "append" || GetParam() == "replace-streams"; }
  static void expect_refusal(const std::string& cause, int status = 1) { expect_refusal_by(GetParam(), cause, status); }
};
/// For the commands that check a small file whole.
class DamagedFile : public BadFile {};

const std::vector<std::string> checking{"info", "verify", "recover", "append", "replace-streams"};
const auto name_of = [](const auto& test) { return test.param.substr(0, test.param.find('-')); };
INSTANTIATE_TEST_SUITE_P(Checking, BadFile, testing::ValuesIn(checking), name_of);
INSTANTIATE_TEST_SUITE_P(Checking, DamagedFile, testing::ValuesIn(checking), name_of);
INSTANTIATE_TEST_SUITE_P(Reading, BadFile, testing::Values("cat", "play", "cut", "merge", "convert", "report"),
                         name_of);

TEST_P(BadFile, Foreign) {
  for (const std::string& content : {std::string("x"), std::string("hello, world\n"), std::string(20'000, '\0')}) {
    reset(bytes(content));
    expect_refusal("not a recording");
  }
  reset({});
  if (!records()) expect_refusal("empty");  // A recorder takes it for what `mktemp` leaves.
  Foreign(bad_file()).execute("CREATE TABLE cats (name)");
  expect_refusal("not a recording made by reel or dimos");
  crash_after(bad_file(), "PRAGMA journal_mode = WAL; INSERT INTO cats VALUES ('only in the WAL')");
  expect_refusal("not a recording made by reel or dimos");
  reset({});
  Foreign(bad_file()).execute("CREATE TABLE imu (x); CREATE TABLE imu_blob AS SELECT 1 AS data");
  crash_with_hot_journal(bad_file());
  expect_refusal("not a recording made by reel or dimos");
}

TEST_P(BadFile, FolderOrFifo) {
  reset(sound_file());
  ASSERT_EQ(::mkfifo((bad_file().native() + "-journal").c_str(), 0600), 0);
  expect_refusal("-journal file is a folder or a special file");
  fs::rename(bad_file().native() + "-journal", bad_file());
  expect_refusal("special file", 2);
  fs::remove(bad_file());
  fs::create_directory(bad_file());
  expect_refusal("folder", 2);
}

TEST_P(BadFile, NewerFormat) {
  reset(sound_file());
  crash_after(bad_file(), "PRAGMA journal_mode = WAL; UPDATE _reel_meta SET value = 2");
  expect_refusal("format version 2");
  Foreign(bad_file()).execute("PRAGMA journal_mode = DELETE");
  expect_refusal("format version 2");
}

TEST_P(BadFile, Truncated) {
  const Bytes sound = sound_file();
  std::vector<std::size_t> lengths{2, 16, 99, 100, 512, page_bytes - 1, page_bytes + 1, sound.size() - 1};
  for (std::size_t end = sound.size() - page_bytes; end > 0; end -= std::min(end, 5 * page_bytes)) {
    lengths.insert(lengths.end(), {end, end + page_bytes / 2});
  }
  for (std::size_t i = 0; i < lengths.size(); i += sweep_stride()) {
    const std::size_t length = lengths[i];
    SCOPED_TRACE(length);
    reset(ByteView(sound).first(length));
    expect_refusal("damaged|incomplete");
  }
}

TEST_P(DamagedFile, TruncatedBesideItsWal) {
  reset(sound_file());
  crash_after(bad_file(), "PRAGMA journal_mode = WAL; UPDATE _reel_runs SET state = 'recording'");
  fs::resize_file(bad_file(), fs::file_size(bad_file()) - 3 * page_bytes);
  expect_refusal("damaged|incomplete");
}

/// Where `part` first is in `file`.
std::size_t find(const Bytes& file, ByteView part) {
  const auto found = std::ranges::search(file, part);
  EXPECT_FALSE(found.empty());
  return found.begin() - file.begin();
}

TEST_P(DamagedFile, IsRefused) {
  const Bytes sound = sound_file();
  const auto root_of = [](const char* table) {
    const std::string page =
        Foreign().query(fmt::format("SELECT rootpage FROM sqlite_master WHERE name = '{}'", table));
    return (std::stoul(page) - 1) * page_bytes;
  };
  // The bytes at which any flip matters: offset and count.
  const std::map<std::string, std::pair<std::size_t, std::size_t>> places{
      {"header: magic and page size", {0, 18}},
      {"header: versions", {18, 1}},
      {"header: fractions", {21, 3}},
      {"schema: a column that no reader needs", {find(sound, bytes("reel_version")), 12}},
      {"schema: page type", {100, 1}},
      {"schema: SQL", {find(sound, bytes("CREATE TABLE _reel_runs")), 12}},
      {"ledger: page type", {root_of("_reel_streams"), 1}},
      {"ledger: state", {find(sound, bytes("closed")), 6}},
      {"ledger: cause", {find(sound, bytes("queue_overflow")), 14}},
      {"rows: page type", {root_of("imu"), 1}},
      {"payload", {find(sound, counted(0, 300)), 300}}};
  std::mt19937 random(1);
  for (const auto& [name, place] : places) {
    for (int i = 0; i < 2; i += sweep_stride()) {
      const std::size_t offset = place.first + random() % place.second;
      SCOPED_TRACE(fmt::format("{} at {}", name, offset));
      Bytes damaged = sound;
      damaged[offset] ^= std::byte{0x55};
      reset(damaged);
      expect_refusal("damaged");
    }
  }
}

/// Many bytes mean nothing, so not every flip can be noticed. But none may crash or hang a reader or pass for other
/// rows.
TEST(BadFiles, AnyFlipIsNoticedOrHarmless) {
  const Bytes sound = sound_file();
  const auto rows = [](const fs::path& file) {
    std::vector<std::uint64_t> sums;
    Recording(file).read([&](const Row& row) {
      sums.push_back(store::checksum(row.ts, row.payload) + row.arrival.value_or(99));
      return true;
    });
    return sums;
  };
  const std::vector<std::uint64_t> expected = rows(output());
  std::mt19937 random(1);
  int noticed = 0;
  for (int round = 0; round < 400; round += sweep_stride()) {
    // A page's structure is at its start, and its content grows from its end.
    const std::size_t within = round % 2 == 0 ? random() % 24 : page_bytes - 1 - random() % 200;
    const std::size_t offset = round < 112 ? round : random() % (sound.size() / page_bytes) * page_bytes + within;
    SCOPED_TRACE(offset);
    Bytes damaged = sound;
    damaged[offset] ^= static_cast<std::byte>(1 + random() % 255);
    reset(damaged);
    const auto before = fingerprint(bad_file());
    try {
      if (Recording(bad_file()).verify().problems.empty()) {
        EXPECT_EQ(rows(bad_file()), expected);
      } else {
        ++noticed;
      }
    } catch (const Error& error) {
      ++noticed;
      EXPECT_THAT(error.code(), AnyOf(Errc::damaged, Errc::version_mismatch)) << error.what();
      EXPECT_THAT(error.what(), HasSubstr(bad_file().native()));
    }
    EXPECT_EQ(fingerprint(bad_file()), before);
  }
  EXPECT_GT(noticed, 100 / sweep_stride());
}

}  // namespace
}  // namespace reel::test
