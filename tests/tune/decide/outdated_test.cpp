// Entries that a later search could better: the space has grown, the cores differ, or the calls are heavier.

#include <cmath>

#include "tune/trial/rig.hpp"

namespace reprotune::test {
namespace {

class OutdatedEntries : public TuningRig, public testing::WithParamInterface<Numerics> {
 protected:
  /// "tuned 8", say. Each launch has other data.
  std::string launch() {
    applies = 0;
    const double expected = y + x;
    const LaunchResult result =
        tuner().launch({.key = {"probe", 64}, .space = space, .updates = {{&y, 1}}, .numerics = GetParam()},
                       [&](const TuneParam& param) {
                         ++applies;
                         y += x;
                         device.seconds = cost(static_cast<double>(param.knob("tile")));
                       });
    EXPECT_EQ(y, expected);
    return std::string(toString(result.source)) + ' ' + std::to_string(result.param.knob("tile"));
  }
  /// The first launch of a new run, which then goes on until the key has settled.
  std::string run() {
    restart();
    std::string first = launch();
    for (int launches = 0; launches < 6; ++launches) launch();
    EXPECT_EQ(applies, 1);
    return first;
  }
  static TuneSpace tiles(const std::vector<std::int64_t>& values) { return TuneSpace().knob("tile", values); }
  static bool keepsBits() { return GetParam() == Numerics::invariant; }
  void setCores(unsigned cores) { const_cast<DeviceInfo&>(device.device()).multiprocessors = cores; }

  TuneSpace space = tiles({2, 4});
  std::function<double(double)> cost = [](double tile) { return 1e-2 / tile; };
  double x = 1, y = 0;
  int applies = 0;
};

TEST_P(OutdatedEntries, CandidatesThatAreAddedAreTriedOrNamed) {
  const auto upTo = [](int most) {
    return tiles({2, 4, 8}).require([most](const TuneParam& param) { return param.knob("tile") <= most; });
  };
  const TuneSpace listed =
      TuneSpace().candidates({{.knobs = {{"tile", 2}}}, {.knobs = {{"tile", 4}}}, {.knobs = {{"tile", 8}}}});
  int lines = 0;
  for (const auto& [before, after] : {std::pair{tiles({2, 4}), tiles({2, 4, 8})},
                                      {tiles({2, 3, 4}), tiles({2, 4, 8})},
                                      {tiles({2, 1, 3, 4}), tiles({2, 4, 8})},
                                      {upTo(4), upTo(8)},
                                      {tiles({2, 4}), listed}}) {
    forget();
    space = before;
    EXPECT_EQ(run(), "tuned 4");
    space = after;
    EXPECT_EQ(run(), keepsBits() ? "tuned 8" : "cached 4");
    EXPECT_EQ(messages.count("among other candidates than its space has now"), keepsBits() ? 0 : ++lines);
  }
}

TEST_P(OutdatedEntries, ASpaceThatIsOnlyReorderedIsNotTunedAgain) {
  space = tiles({2, 3, 4, 8});
  run();
  space = tiles({2, 8, 4, 3});
  EXPECT_EQ(run(), "cached 8");
  EXPECT_EQ(messages.count("it stays"), 0);
}

TEST_P(OutdatedEntries, ProgramsWhoseSpacesDifferDoNotTakeTurnsForEver) {
  for (int runs = 0; runs < 6; ++runs) {
    space = tiles({2, 8, 3 + runs % 2});
    EXPECT_EQ(run(), runs == 0 || (runs == 1 && keepsBits()) ? "tuned 8" : "cached 8");
  }
}

TEST_P(OutdatedEntries, NorDoProgramsOfWhichOneHasAPartOfTheOthersSpace) {
  for (int runs = 0; runs < 7; ++runs) {
    space = runs % 2 == 0 ? tiles({2, 4, 8}) : tiles({2, 8});
    EXPECT_EQ(run(), runs == 0 || (runs < 3 && keepsBits()) ? "tuned 8" : "cached 8");
  }
}

TEST_P(OutdatedEntries, NorDoManyOfThem) {
  const std::vector<std::int64_t> all{2, 64, 3, 4, 5, 6, 7};
  for (int runs = 0; runs < 18; ++runs) {
    space = tiles({all.begin(), all.end() - runs % 6});
    const std::string first = run();
    EXPECT_TRUE(runs < 12 || first == "cached 64") << runs;
  }
}

TEST_P(OutdatedEntries, ASearchThatHadTimeForOneRivalIsRepeatedWithMoreOrNamed) {
  space = tiles({1, 2, 4, 8});
  options.search = Search::exhaustive;
  options.tuneBudgetMs = 1;
  EXPECT_EQ(run(), "tuned 2");
  EXPECT_EQ(run(), "cached 2");
  options.tuneBudgetMs = 1e9;
  EXPECT_EQ(run(), keepsBits() ? "tuned 8" : "cached 2");
  EXPECT_EQ(messages.count("time for a single rival"), keepsBits() ? 0 : 1);
}

TEST_P(OutdatedEntries, OtherCoresAreTunedForOrNamed) {
  space = tiles({1, 2, 64});
  cost = [&](double threads) {
    const double cores = device.device().multiprocessors;
    return 1e-2 / std::min(threads, cores) * (threads > cores ? 1.2 : 1);
  };
  setCores(2);
  EXPECT_EQ(run(), "tuned 2");
  setCores(64);
  EXPECT_EQ(run(), keepsBits() ? "tuned 64" : "cached 2");
  EXPECT_EQ(messages.count("was tuned on 2 cores, and there are 64 here"), keepsBits() ? 0 : 1);
}

TEST_P(OutdatedEntries, AnEntryStandsUntilASearchCanBeMade) {
  run();
  space = tiles({2, 4, 8});
  restart();
  device.room = {{Memory::device, 0}, {Memory::pinned, 0}};
  EXPECT_EQ(launch(), "cached 4");
  device.room[Memory::device] = SIZE_MAX;
  x = 0;
  for (int launches = 0; launches < 3; ++launches) launch();
  EXPECT_EQ(entry().generation, 0);
  x = 1;
  EXPECT_EQ(launch(), keepsBits() ? "tuned 8" : "cached 4");
}

TEST_P(OutdatedEntries, AWinnerOfALightCallThatLosesOnAHeavyOneIsTunedAgainOrNamed) {
  double active = 4;
  space = tiles({32, 8, 128});
  cost = [&](double tile) { return 1e-6 * std::ceil(active / tile) * (20 + tile); };
  EXPECT_EQ(launch(), "tuned 8");
  active = 4096;
  EXPECT_EQ(launch(), keepsBits() ? "tuned 128" : "cached 8");
  active = 4;  // The new winner loses on these, but they matter less.
  EXPECT_EQ(run(), keepsBits() ? "cached 128" : "cached 8");
  EXPECT_EQ(entry().generation, keepsBits() ? 1 : 0);
  EXPECT_EQ(messages.count("is slower than the default on this one"), keepsBits() ? 0 : 1);
}

TEST_P(OutdatedEntries, ParametersThatWereEditedStayHoweverSlow) {
  space = tiles({4, 1, 8});
  for (const int fastest : {4, 8}) {
    forget();
    cost = [&](double tile) { return tile == fastest ? 1e-3 : 1e-2 / tile; };
    EXPECT_EQ(run(), "tuned " + std::to_string(fastest));
    detail::Entry edited = entry();
    edited.candidate.knobs = {{"tile", 1}};
    restart();
    writeFile(cacheFile, detail::formatEntry(edited) + '\n');
    setCores(7);
    EXPECT_EQ(run(), "cached 1");
    EXPECT_EQ(run(), "cached 1");
  }
  EXPECT_EQ(messages.count("it stays"), 0);
}

TEST_P(OutdatedEntries, AWinnerThatAlsoWinsOnHeavyCallsIsRacedOnce) {
  launch();
  cost = [](double tile) { return 1 / tile; };
  EXPECT_EQ(launch(), "cached 4");
  EXPECT_EQ(applies, 5);
  EXPECT_EQ(launch(), "cached 4");
  EXPECT_EQ(applies, keepsBits() ? 2 : 3);
}

TEST_P(OutdatedEntries, OneDisturbedSampleIsNoReasonToTuneAgain) {
  launch();
  for (int disturbed = 1; disturbed <= 3; ++disturbed) {
    cost = [&](double tile) { return tile == 4 && applies <= disturbed + 1 ? 1.0 * disturbed : 1e-2 / tile; };
    EXPECT_EQ(launch(), "cached 4");
  }
  EXPECT_EQ(messages.count("it stays"), 0);
}

INSTANTIATE_TEST_SUITE_P(Either, OutdatedEntries, testing::Values(Numerics::invariant, Numerics::orderDependent));

}  // namespace
}  // namespace reprotune::test
