#include "tune/cache/job.hpp"
#include "tune/cache/samples.hpp"

namespace reprotune::test {
namespace {

/// What becomes of a cache over several runs of a tuner.
class CacheAcrossRuns : public CacheDirectory {
 protected:
  FakeJob run(unsigned favourite, Options options = {}, const std::string& model = "fake") {
    options.onMessage = messages.sink();
    return {directory, favourite, options, model};
  }
};

TEST_F(CacheAcrossRuns, JobsThatShareADirectoryKeepTheUnionAndEachReplays) {
  FakeJob one = run(64);
  FakeJob two = run(128);
  EXPECT_EQ(one.launch({"both"}), "tuned 64");
  EXPECT_EQ(two.launch({"both"}), "adopted 64");
  EXPECT_EQ(two.launch({"second"}), "tuned 128");
  EXPECT_EQ(one.launch({"first"}), "tuned 64");
  FakeJob later = run(256);
  EXPECT_EQ(later.launch({"both"}), "cached 64");
  EXPECT_EQ(later.launch({"first"}), "cached 64");
  EXPECT_EQ(later.launch({"second"}), "cached 128");
  EXPECT_EQ(messages.text(), "");
}

TEST_F(CacheAcrossRuns, ARunWithTuningOffLeavesTheFileAlone) {
  run(64).launch({"a"});
  const std::string before = readFile(file);
  const auto modified = std::filesystem::last_write_time(file);
  for (const char* name : {"a", "b"})
    EXPECT_THAT(run(128, {.enableTuning = false}).launch({name}), HasSubstr("default"));
  EXPECT_EQ(run(128).launch({"a"}), "cached 64");
  EXPECT_EQ(readFile(file), before);
  EXPECT_EQ(std::filesystem::last_write_time(file), modified);
}

TEST_F(CacheAcrossRuns, RunsThatUseOnlyPartOfTheCacheShrinkNothing) {
  for (const char* name : {"a", "b", "c"}) run(64).launch({name});
  const std::string before = readFile(file);
  for (const char* name : {"a", "b", "c"}) EXPECT_EQ(run(128).launch({name}), "cached 64");
  EXPECT_EQ(readFile(file), before);
}

TEST_F(CacheAcrossRuns, OnlyADamagedOrImpossibleEntryIsTunedAgain) {
  run(32).launch({"garbage"});
  run(64).launch({"huge"});
  run(128).launch({"sound"});
  const std::string edited = replaced(replaced(readFile(file), "[32,1,1]", "[32,1"), "[64,1,1]", "[2048,1,1]");
  writeFile(file, edited);
  for (const std::string source : {"tuned", "cached"}) {
    FakeJob job = run(256);
    EXPECT_EQ(job.launch({"garbage"}), source + " 256");
    EXPECT_EQ(job.launch({"huge"}), source + " 256");
    EXPECT_EQ(job.launch({"sound"}), "cached 128");
  }
  EXPECT_EQ(messages.count("tunecache.jsonl:2: this line is damaged"), 2);
  EXPECT_EQ(messages.count("'huge' no longer fits"), 1);
  EXPECT_THAT(readFile(file), testing::StartsWith(edited));
}

TEST_F(CacheAcrossRuns, ANewKernelVersionIsTunedOnceAndBothBuildsReplay) {
  FakeJob oldBuild = run(64);
  oldBuild.launch({"changed"}, 1);
  oldBuild.launch({"same"});
  FakeJob newBuild = run(128);
  EXPECT_EQ(newBuild.launch({"changed"}, 2), "tuned 128");
  EXPECT_EQ(newBuild.launch({"same"}), "cached 64");
  EXPECT_EQ(run(256).launch({"changed"}, 1), "cached 64");
  EXPECT_EQ(run(256).launch({"changed"}, 2), "cached 128");
  EXPECT_EQ(messages.count("can change the bits"), 1);
}

TEST_F(CacheAcrossRuns, KnobsKeepTheirMeaningOrGoStale) {
  const auto with = [](const std::vector<std::string>& loads) { return FakeJob::blockSizes().choice("load", loads); };
  EXPECT_EQ(run(64).launch({"k"}, with({"wide"})), "tuned 64 wide");
  EXPECT_EQ(run(128).launch({"k"}, with({"narrow", "wide"})), "cached 64 wide");
  EXPECT_EQ(run(128).launch({"k"}, with({"wide", "narrow"})), "cached 64 wide");
  EXPECT_EQ(run(128).launch({"k"}, with({"narrow"})), "tuned 128 narrow");
  EXPECT_EQ(run(256).launch({"k"}), "tuned 256");
  EXPECT_EQ(messages.count("no longer fits"), 2);
}

TEST_F(CacheAcrossRuns, AnotherDevicesEntriesAreKeptAndUsedOnlyWhenAsked) {
  run(64, {}, "A100").launch({"k"});
  EXPECT_EQ(run(128, {}, "H100").launch({"k"}), "tuned 128");
  EXPECT_EQ(run(256, {}, "A100").launch({"k"}), "cached 64");
  EXPECT_EQ(run(256, {.device = "A100"}, "H100").launch({"k"}), "cached 64");
  EXPECT_EQ(messages.count("another device"), 1);
}

TEST_F(CacheAcrossRuns, OddKeysComeBackAndStayApart) {
  const std::string odd = replaced(std::string(400, 'x'), "x", "\t\"ü\n\\→ ") + "\xff";
  const TuneKey keys[] = {{odd, odd, ""}, {"k", "1", "16"}, {"k", "11", "6"}};
  for (unsigned i = 0; i < 3; ++i) run(32 << i).launch(keys[i]);
  for (unsigned i = 0; i < 3; ++i) EXPECT_EQ(run(256).launch(keys[i]), "cached " + std::to_string(32 << i));
  EXPECT_EQ(messages.text(), "");
}

TEST_F(CacheAcrossRuns, ABaseCacheIsReadBeneathTheRunsOwnAndNeverWritten) {
  const TempDir base;
  FakeJob(base.path(), 64).launch({"a"});
  FakeJob(base.path(), 64).launch({"b"});
  const std::string before = readFile(base / "tunecache.jsonl");
  run(128).launch({"b"});
  FakeJob job = run(256, {.baseCache = base.path()});
  EXPECT_EQ(job.launch({"a"}), "cached 64");
  EXPECT_EQ(job.launch({"b"}), "cached 128");
  EXPECT_EQ(job.launch({"c"}), "tuned 256");
  EXPECT_THAT(onDisk(), ElementsAre("b=128", "c=256"));
  EXPECT_EQ(readFile(base / "tunecache.jsonl"), before);
  EXPECT_THAT([&] { run(64, {.baseCache = base / "absent"}); }, throwsWith<Error>("absent"));
}

}  // namespace
}  // namespace reprotune::test
