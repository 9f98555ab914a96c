// `reel bench --capacity`.

#include "bench/capacity.hpp"

#include "tools/program.hpp"

namespace reel::bench {
namespace {

using test::number;
using testing::HasSubstr;

Capacity search(double guess, double limit) {
  return {.trials =
              search_capacity(guess, [limit](double scale) { return Trial{scale, scale > limit ? "slow" : ""}; })};
}

TEST(Capacity, IsFoundToATenthFromAnyGuess) {
  for (const double limit : {0.3, 1.0, 4.2, 77.0}) {
    for (const double guess : {0.0, 0.7, 4.2, 8.0})
      EXPECT_THAT(search(guess, limit).scale(), testing::AllOf(testing::Le(limit), testing::Ge(limit / 1.1)));
  }
  EXPECT_LE(search(4, 5).trials.size(), 5);
}

TEST(Capacity, EndsWhenNothingOrEverythingPasses) {
  EXPECT_EQ(search(1, 0).scale(), 0);
  EXPECT_THAT(capacity_text(search(1, 0)), HasSubstr("No scale passed"));
  EXPECT_EQ(search(1, 1e9).scale(), scale_max);
}

TEST(Capacity, ARunThatOnlyMemoryHasSavedDoesNotPass) {
  Result result{.source = {.valid = true}};
  result.file.report.sync_lag_max_s = 0.9;
  EXPECT_EQ(judge(result).shortfall, "");
  result.file.report.sync_lag_max_s = 2.5;
  EXPECT_THAT(judge(result).shortfall, HasSubstr("2.5 s behind"));
  result.file.missing = 1;
  EXPECT_THAT(judge(result).shortfall, HasSubstr("1 missing"));
}

TEST(Capacity, MeasuresTheNamedDiskAndLeavesNothingThere) {
  const std::filesystem::path folder = test::scratch() / "disk";
  std::filesystem::create_directory(folder);
  const test::Finished run = test::run_reel({"bench", "--capacity", "--duration", "20ms", "-o", folder, "--json"});
  EXPECT_THAT(run.err, HasSubstr(folder.native()));
  EXPECT_GT(number(run.out, "raw_mib_s"), 0);
  EXPECT_GT(number(run.out, "trials[1].scale"), 0);
  // How much a busy machine takes is not what is tested.
  EXPECT_EQ(run.status, number(run.out, "capacity") > 0 ? 0 : 1);
  EXPECT_TRUE(std::filesystem::is_empty(folder));
}

TEST(Capacity, IsOnlyALowerBoundIfTheSourceGaveOut) {
  const Capacity capacity{.trials = search_capacity(4, [](double scale) {
                            return judge({.experiment = {.scale = scale}, .source = {.valid = scale < 5}});
                          })};
  EXPECT_THAT(capacity_text(capacity), HasSubstr("Capacity: at least 4.9"));
  EXPECT_FALSE(search(4, 5).is_lower_bound());
}

TEST(Capacity, TakesNoScaleFaultOrMistypedFolder) {
  EXPECT_EQ(test::run_reel({"bench", "--capacity", "-o", test::scratch() / "sdd"}).status, 2);
  EXPECT_EQ(test::run_reel({"bench", "--capacity", "--scale", "2"}).status, 2);
  EXPECT_EQ(test::run_reel({"bench", "--capacity", "--fault", "all"}).status, 2);
}

}  // namespace
}  // namespace reel::bench
