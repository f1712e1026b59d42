#include "tune/model/offered_space.hpp"
#include "tune/trial/rig.hpp"

namespace reprotune::test {
namespace {

using detail::DeviceSpace;
using detail::Misfit;

/// A kernel that is tuned with the knob "v", and then gains one that sorts before it and one that sorts after.
class OptionalKnobs : public TuningRig {
 protected:
  static TuneSpace grown() { return variants(3).optionalKnob("march", {2, 1, 4}).optionalKnob("width", {0, 64}); }

  LaunchResult launch(const TuneSpace& space, std::int64_t fastest) {
    ++launches;
    marches.clear();
    return tuner().launch({.key = {"probe", 64}, .space = space, .writes = {std::span(y)}, .numerics = numerics},
                          [&](const TuneParam& p) {
                            marches.push_back(p.knobOr("march", 2));
                            device.seconds =
                                (p.knob("v") == fastest ? 1e-4 : 1e-3) / static_cast<double>(marches.back());
                            for (std::size_t i = 0; i < y.size(); ++i) y[i] = launches + 0.5 * static_cast<double>(i);
                          });
  }
  /// Leaves a settled entry that has neither new knob, and returns the cache.
  std::string tuneBefore(std::int64_t fastest) {
    forget();
    for (int i = 0; i < 6; ++i) launch(variants(3), fastest);
    restart();
    return readFile(cacheFile);
  }

  std::vector<double> y = std::vector<double>(64);
  std::vector<std::int64_t> marches;  ///< Of the last launch's calls.
  int launches = 0;
  Numerics numerics = Numerics::unknown;
};

TEST_F(OptionalKnobs, AnEntryThatMayNotBeTunedAgainMeansTheirFirstValues) {
  for (const OnMiss onMiss : {OnMiss::tune, OnMiss::error}) {
    numerics = onMiss == OnMiss::tune ? Numerics::orderDependent : Numerics::unknown;
    for (const std::int64_t fastest : {0, 2}) {
      options.onMiss = OnMiss::tune;
      const std::string before = tuneBefore(fastest);
      options.onMiss = onMiss;
      for (int i = 0; i < 6; ++i) {
        const LaunchResult result = launch(grown().require([](const TuneParam& p) { return p.knob("march") > 0; }), 1);
        EXPECT_EQ(result.source, Source::cached);
        EXPECT_THAT(result.param.knobs, testing::ElementsAre(Knob{"march", 2}, Knob{"v", fastest}, Knob{"width", 0}));
      }
      EXPECT_THAT(marches, testing::ElementsAre(2));
      EXPECT_EQ(readFile(cacheFile), before);
    }
  }
  EXPECT_EQ(messages.count("among other candidates than its space has now"), 2);
}

TEST_F(OptionalKnobs, AnEntryThatIsHeldToTheDefaultsBitsHasThemTuned) {
  tuneBefore(2);
  EXPECT_EQ(launch(grown(), 2).param.knob("march"), 4);
  EXPECT_EQ(messages.text(), "");
}

TEST_F(OptionalKnobs, AnotherDefaultDoesNotChangeWhatTheEntryMeans) {
  numerics = Numerics::orderDependent;
  tuneBefore(2);
  const TuneSpace space = grown().defaults({}, {{"march", 4}});
  for (int i = 0; i < 6; ++i) EXPECT_EQ(launch(space, 2).param.knob("march"), 2);
}

TEST_F(OptionalKnobs, ANewKeyTunesThem) {
  EXPECT_EQ(launch(grown(), 1).param.knobOr("march", 2), 4);
  EXPECT_EQ(entry().candidate.knobs.size(), 3U);
}

TEST_F(OptionalKnobs, OnlyTheyMayBeAbsent) {
  const DeviceSpace space(grown(), device.device());
  const auto verdictOn = [&](const std::vector<Knob>& knobs) {
    TuneParam param{.knobs = knobs};
    const Misfit misfit = space.fit(param);
    return misfit != Misfit::none ? space.explain(misfit, param) : space.hasDefaultValues(param) ? "default" : "fits";
  };
  EXPECT_EQ(verdictOn({{"v", 0}}), "default");
  EXPECT_EQ(verdictOn({{"v", 0}, {"width", 0}}), "default");
  EXPECT_EQ(verdictOn({{"v", 0}, {"width", 64}}), "fits");
  EXPECT_EQ(verdictOn({{"march", 3}, {"v", 0}}), "the space has no march=3");
  EXPECT_EQ(verdictOn({{"v", 0}, {"zoom", 1}}), "the space has no zoom=1");
  EXPECT_EQ(verdictOn({{"width", 0}}), "it has no value for the knob 'v'");
  EXPECT_THAT([] { TuneSpace().optionalKnob("march", {}); }, throwsWith("at least one value for the knob 'march'"));
}

TEST_F(OptionalKnobs, AHintWithoutThemMeansTheirFirstValues) {
  const DeviceSpace space(grown().defaults({}, {{"march", 4}}), device.device());
  const detail::OfferedSpace offered(space);
  const Candidate hint{.knobs = {{"v", 1}}};
  EXPECT_EQ(toString(offered.at(offered.nearest(hint)).value()), "block=1 grid=1 march=2 v=1 width=0");
}

}  // namespace
}  // namespace reprotune::test
