// What the sanitizers and the ARM build should see of an offload.

#include <cstdlib>
#include <set>

#include <rapidcheck.h>

#include "fleet/catalogue.hpp"
#include "fleet/keys.hpp"
#include "fleet/offload.hpp"
#include "os/program.hpp"
#include "store/files/part_names.hpp"
#include "store/files/receipts.hpp"
#include "store/format/checksum.hpp"
#include "store/read/joined_report.hpp"
#include "store/write/writer.hpp"
#include "support/support.hpp"

namespace reel::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

/// A part with one row, whose x is its number.
fs::path write_part(const fs::path& name, std::uint64_t number) {
  fs::path file = store::part_file(name, number);
  store::Writer writer(file, {.notes = {{"recording", "0123456789abcdef"}, {"part", std::to_string(number)}}});
  const store::Stream stream{.name = "count", .topic = "/count", .codec = "raw"};
  const Bytes payload = counted(number);
  const store::NewRow row{.stream = &stream,
                          .ts = 1,
                          .reception_ts = 1,
                          .payload = payload,
                          .checksum = store::checksum(1, payload),
                          .pose = Pose{.x = static_cast<double>(number), .y = -2, .z = 0.5}};
  EXPECT_EQ(writer.close({.rows = std::span(&row, 1)}, ""), store::Commit::done);
  return file;
}

TEST(Keys, AreHiddenInWhateverHoldsThem) {
  using fleet::without_keys;
  EXPECT_EQ(without_keys("s3:a,b=c/d,e=f"), "s3:a,b=c/d,e=f");
  EXPECT_EQ(without_keys(":s3,region=eu,access_key_id=A,Secret_Access_Key='b,'':c':d"),
            ":s3,region=eu,access_key_id=***,Secret_Access_Key='***':d");
  // The endpoint lacks its quotes, so rclone takes the key for a path.
  EXPECT_EQ(without_keys(":s3,endpoint=http://h:1,pass=A:b"), ":s3,endpoint=http://h:1,pass=***:b");
  EXPECT_EQ(without_keys(":s3,endpoint='https://me:A@h/x':"), ":s3,endpoint='https://***@h/x':");
  EXPECT_EQ(without_keys("cannot read /a/:new,unheard_of=A:b"), "cannot read /a/:new,unheard_of=***:b");
  EXPECT_EQ(without_keys("mine,unheard_of=A:b"), "mine,unheard_of=***:b");
  EXPECT_EQ(without_keys(":s3,token='unended"), ":s3,token='***");
  ::setenv("RCLONE_CONFIG_S3_SECRET_ACCESS_KEY", "from-outside", 1);
  EXPECT_EQ(without_keys(R"(refused in\"side and from-outside)", R"(:s3,key='in"side':b)"), "refused *** and ***");
}

void check_against_a_set() {
  store::PartNumbers numbers;
  std::set<std::uint64_t> model;
  for (const bool adds : *rc::gen::arbitrary<std::vector<bool>>()) {
    const auto number = *rc::gen::inRange<std::uint64_t>(1, 12);
    if (adds) {
      numbers.add(number, number);
      model.insert(number);
    } else {
      numbers.erase(number);
      model.erase(number);
    }
  }
  for (std::uint64_t number = 0; number < 13; ++number) RC_ASSERT(numbers.contains(number) == model.contains(number));
  RC_ASSERT(numbers.highest() == (model.empty() ? 0 : *model.rbegin()));
}

TEST(PartNumbers, AreASet) { EXPECT_TRUE(rc::check(check_against_a_set)); }

TEST(Manifest, ReadsBackAndAnyCutOrFlipIsRefusedOrHarmless) {
  const fs::path file = write_part(scratch() / "run.db", 3);
  const fleet::Manifest manifest = fleet::Manifest::of(store::FileView(file), file);
  const fleet::Bounds bounds = manifest.bounds.value_or(fleet::Bounds());
  EXPECT_THAT(bounds.min, ElementsAre(3, -2, 0.5));
  EXPECT_EQ(bounds.max, bounds.min);
  const std::string json = manifest.json();
  EXPECT_EQ(fleet::Manifest::parse(json, "it").json(), json);
  for (std::size_t at = 0; at + 1 < json.size(); at += sweep_stride()) {
    EXPECT_THAT([&] { return fleet::Manifest::parse(json.substr(0, at), "it"); }, FailsWith(Errc::damaged));
    std::string flipped = json;
    flipped[at] ^= 2;
    try {
      EXPECT_THAT(fleet::Manifest::parse(flipped, "it").json(), HasSubstr("reel_manifest"));
    } catch (const Error& error) {
      EXPECT_THAT(error.what(), HasSubstr("cannot read the manifest it"));
    }
  }
  EXPECT_THAT([] { return fleet::Manifest::parse(std::string(100'000, '['), "it"); }, FailsWith(Errc::damaged));
}

TEST(Offload, MovesPartsThatTheCatalogueThenFinds) {
  try {
    os::Program({"rclone", "version"}, "rclone").finish();
  } catch (const Error&) {
    GTEST_SKIP() << "needs rclone";
  }
  ::setenv("RCLONE_CONFIG", "/dev/null", 1);
  const fs::path name = scratch() / "robot/run.db";
  const fs::path remote = scratch() / "remote";
  for (const std::uint64_t number : {1, 2, 4}) write_part(name, number);
  std::stop_source stopped;
  stopped.request_stop();
  EXPECT_THAT(fleet::offload({.path = name, .remote = remote, .stop = stopped.get_token()}).left, testing::SizeIs(1));

  const fleet::Offloaded result = fleet::offload({.path = name,
                                                  .remote = remote,
                                                  .remove = true,
                                                  .log = [](LogLevel /*level*/, std::string_view /*line*/) {},
                                                  .progress = [](const fleet::OffloadProgress& /*progress*/) {}});
  EXPECT_EQ(result.deleted, 3);
  EXPECT_EQ(store::Receipts(name.parent_path()).stubs("0123456789abcdef").size(), 2);

  write_part(name, 5);
  const auto texts = [](const Report& report) {
    std::vector<std::string> all(report.events.size());
    std::ranges::transform(report.events, all.begin(), &RunEvent::text);
    return all;
  };
  EXPECT_THAT(texts(store::report_of(name)), ElementsAre(HasSubstr("parts 1 to 2 were offloaded"), "part 3 is not here",
                                                         HasSubstr("part 4 was offloaded")));

  for (const std::string& path : {remote.string(), ":local:" + remote.string()}) {
    fleet::Catalogue catalogue;
    catalogue.add(path, {.near = {4, -2}}, {});
    catalogue.add(path, {.near = {3, -2}, .radius = 0.9}, {});
    EXPECT_THAT(catalogue.unreadable, IsEmpty());
    ASSERT_EQ(catalogue.recordings.size(), 1);
    EXPECT_EQ(catalogue.recordings[0].report.parts, 3);
    EXPECT_THAT(catalogue.recordings[0].notices, ElementsAre("part 3 is not here"));
  }
}

}  // namespace
}  // namespace reel::test
