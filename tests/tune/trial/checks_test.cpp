#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <set>

#include "tune/trial/rig.hpp"
#include "tune/trial/scalars.hpp"

namespace reprotune::test {
namespace {

using testing::HasSubstr;

class Checks : public TuningRig {
 protected:
  /// Tunes three variants that write `out`, of which the last is the fastest. `body` receives the variant.
  template <class T>
  detail::TuningOutcome tuneWriter(std::vector<T>& out, const std::function<void(std::int64_t)>& body) {
    return tune({.space = variants(3), .writes = {std::span(out)}, .numerics = declared, .tolerance = tolerance},
                [&](const TuneParam& param) { body(laterIsFaster(param)); });
  }

  std::vector<double> y = std::vector<double>(8, 1);
  Numerics declared = Numerics::orderDependent;
  std::optional<double> tolerance;
};

TEST_F(Checks, AnHonestKernelIsCheckedWithoutCopyingItsOutput) {
  y.resize(1 << 12);
  declared = Numerics::invariant;
  const auto outcome = tuneWriter(y, [&](std::int64_t) { std::ranges::fill(y, 2); });
  EXPECT_EQ(variantOf(outcome), 2);
  EXPECT_EQ(outcome.numerics, Numerics::invariant);
  EXPECT_EQ(outcome.finding, "");
  EXPECT_LT(device.copied, 2.1 * sizeof(double) * y.size());  // The backup, out and back.
}

TEST_F(Checks, WritingHalfTheOutputLosesEvenIfTheOldValuesWereRight) {
  for (const Numerics numerics : {Numerics::invariant, Numerics::orderDependent, Numerics::racy}) {
    declared = numerics;
    key.determinism = Determinism::off;
    const auto outcome = tuneWriter(y, [&](std::int64_t v) { std::fill_n(y.begin(), v == 2 ? 4 : 8, 1); });
    EXPECT_EQ(variantOf(outcome), 1);
    EXPECT_EQ(outcome.numerics, numerics);
    EXPECT_THAT(outcome.finding, HasSubstr("v=2 leaves element 4 of output 1 unwritten"));
  }
  EXPECT_EQ(messages.count("warning: 'probe' [64]: block=1 grid=1 v=2 leaves"), 3);
}

TEST_F(Checks, UpdatingHalfTheOutputLoses) {
  const auto outcome = tune({.space = variants(3), .updates = {std::span(y)}}, [&](const TuneParam& param) {
    std::for_each_n(y.begin(), laterIsFaster(param) == 2 ? 4 : 8, [](double& value) { value += 2; });
  });
  EXPECT_EQ(variantOf(outcome), 1);
  EXPECT_THAT(outcome.finding, HasSubstr("v=2 leaves element 4 of output 1 unchanged"));
}

TEST_F(Checks, SkippingAStepFarBelowTheLargestValueLoses) {
  const TuneSpace space = variants(3);
  for (const Numerics numerics : {Numerics::invariant, Numerics::orderDependent}) {
    for (const std::pair<float, float>& firstAndStep : {std::pair{1.0F, 1e-4F}, {1e6F, 1.0F}, {INFINITY, 1e-4F}}) {
      std::vector<float> values(64, 1);
      values[0] = firstAndStep.first;
      const auto addStep = [&](const TuneParam& param) {
        const int count = laterIsFaster(param) == 2 ? 32 : 64;
        for (int i = 0; i < count; ++i) values[i] += firstAndStep.second;
      };
      Launch launch{.space = space, .updates = {std::span(values)}, .numerics = numerics};
      const auto outcome = tune(launch, addStep);
      EXPECT_EQ(variantOf(outcome), 1);
      EXPECT_EQ(outcome.numerics, numerics);
      EXPECT_THAT(outcome.finding, HasSubstr("v=2 leaves element 32 of output 1 unchanged"));
      launch.tolerance = INFINITY;
      EXPECT_EQ(variantOf(tune(launch, addStep)), 2);
    }
  }
  EXPECT_EQ(messages.count("unchanged, so it cannot win"), 6);
}

TEST_F(Checks, AStepThatAnotherOrderRoundsAwayIsNoError) {
  // Variant 2 adds each term to the element, and the others add their sum.
  const auto addTerms = [&](const TuneParam& param, float& element, const std::vector<float>& terms) {
    element = laterIsFaster(param) == 2 ? std::accumulate(terms.begin(), terms.end(), element)
                                        : element + std::accumulate(terms.rbegin(), terms.rend(), 0.0F);
  };
  std::vector<float> values{1, 0, 0};
  std::vector<float> partials(2);
  const std::vector<float> cancelling{1e-4F, 1e4F, -1e4F};
  const TuneSpace space = variants(3);
  const Launch plain{.space = space, .updates = {std::span(values)}};

  const auto absorbed = [&](const TuneParam& param) { addTerms(param, values[0], std::vector(40, 5e-8F)); };
  EXPECT_EQ(variantOf(tune(plain, absorbed)), 2);
  const auto besideALargeStep = [&](const TuneParam& param) {
    addTerms(param, values[1], cancelling);
    values[2] += 1e4F;
  };
  EXPECT_EQ(variantOf(tune(plain, besideALargeStep)), 2);
  const auto withPartials = [&](const TuneParam& param) {
    addTerms(param, values[0], cancelling);
    std::ranges::fill(partials, 1e4F);
  };
  const Launch twoPass{.space = space, .updates = {std::span(values)}, .scratch = {std::span(partials)}};
  EXPECT_EQ(variantOf(tune(twoPass, withPartials)), 2);
  EXPECT_EQ(messages.count("warning"), 0);
}

TEST_F(Checks, AShuffleNeverDrawsAWrongCandidate) {
  for (settings.shuffle = 0; *settings.shuffle < 10; ++*settings.shuffle) {
    EXPECT_NE(variantOf(tuneWriter(y, [&](std::int64_t v) { std::ranges::fill(y, v == 1 ? 5 : 2); })), 1);
  }
}

TEST_F(Checks, TheToleranceSeparatesRoundingFromError) {
  const auto winnerWith = [&](double error) {
    return variantOf(tuneWriter(y, [&](std::int64_t v) { std::ranges::fill(y, 100)[-1] = v == 2 ? error : 0; }));
  };
  EXPECT_EQ(winnerWith(1e-7), 2);
  EXPECT_EQ(winnerWith(1e-5), 1);
  EXPECT_EQ(winnerWith(std::nan("")), 1);
  EXPECT_EQ(winnerWith(INFINITY), 1);
  tolerance = 0.01;
  EXPECT_EQ(winnerWith(0.5), 2);
  tolerance = INFINITY;
  EXPECT_EQ(winnerWith(1e30), 2);
}

TEST_F(Checks, IntegersMustBeEqual) {
  std::vector<std::int64_t> out(1);
  EXPECT_EQ(variantOf(tuneWriter(out, [&](std::int64_t v) { out[0] = (std::int64_t{1} << 62) + v / 2; })), 1);
}

TEST_F(Checks, AFalseClaimOfInvarianceIsFoundInALoserToo) {
  declared = Numerics::invariant;
  const auto outcome = tuneWriter(y, [&](std::int64_t v) {
    std::ranges::fill(y, v == 1 ? std::nextafter(2, 3) : 2);
    if (v == 1) device.seconds = 1e-2;
  });
  EXPECT_EQ(variantOf(outcome), 2);
  EXPECT_EQ(outcome.numerics, Numerics::orderDependent);
  EXPECT_THAT(outcome.finding, HasSubstr("declared invariant, but block=1 grid=1 v=1 gives other bits"));
  EXPECT_EQ(messages.count("warning: 'probe' [64]: declared invariant"), 1);
}

TEST_F(Checks, AKernelThatDiffersFromItselfIsRacy) {
  for (const std::int64_t firstRacyVariant : {0, 2}) {
    double drift = 2;
    const auto outcome =
        tuneWriter(y, [&](std::int64_t v) { std::ranges::fill(y, v >= firstRacyVariant ? drift += 1e-13 : 2); });
    EXPECT_EQ(outcome.numerics, Numerics::racy);
    EXPECT_THAT(outcome.finding, HasSubstr("other bits each time it runs"));
  }
}

TEST_F(Checks, ADeclaredRacyKernelIsTunedWithoutComplaint) {
  declared = Numerics::racy;
  key.determinism = Determinism::off;
  double drift = 2;
  EXPECT_EQ(tuneWriter(y, [&](std::int64_t) { std::ranges::fill(y, drift += 1e-13); }).finding, "");
  const auto wild = tuneWriter(y, [&](std::int64_t) { std::ranges::fill(y, drift *= 2); });
  EXPECT_EQ(variantOf(wild), 2);
  EXPECT_THAT(wild.finding, HasSubstr("not checked: the default differs from itself"));
  EXPECT_EQ(messages.count("warning"), 0);
}

TEST_F(Checks, BlankOutputsCountAsNotChecked) {
  y.resize(1000);
  for (const double blank : {0.0, -0.0, std::nan("")}) {
    EXPECT_THAT(tuneWriter(y, [&](std::int64_t) { std::ranges::fill(y, blank); }).finding, HasSubstr("not checked"));
    EXPECT_EQ(tuneWriter(y, [&](std::int64_t) { std::ranges::fill(y, blank)[-1] = 1; }).finding, "");
  }
  const auto addsZero = [&](const TuneParam&) { y[0] += 0; };
  EXPECT_THAT(tune({.space = variants(2), .updates = {std::span(y)}}, addsZero).finding, HasSubstr("not checked"));
  EXPECT_EQ(messages.count("warning"), 0);
}

TEST_F(Checks, NansAndInfinitiesInTheSamePlacesAgree) {
  const auto outcome = tuneWriter(y, [&](std::int64_t v) {
    std::ranges::fill(y, 1 + 1e-12 * static_cast<double>(v));
    y[0] = v == 2 ? -std::nan("1") : std::nan("");
    y[1] = INFINITY;
  });
  EXPECT_EQ(variantOf(outcome), 2);
  EXPECT_EQ(outcome.finding, "");
}

TEST_F(Checks, AnOutputThatTheDefaultReadsOrLeavesPartlyAloneIsRestoredInstead) {
  declared = Numerics::invariant;
  const auto interior = tuneWriter(y, [&](std::int64_t) { std::fill_n(&y[1], 6, 2); });
  EXPECT_EQ(variantOf(interior), 2);
  EXPECT_EQ(interior.finding, "");
  const auto inPlace = tuneWriter(y, [&](std::int64_t v) { y[3] *= v == 2 ? 4 : 3; });
  EXPECT_EQ(variantOf(inPlace), 1);
  EXPECT_THAT(inPlace.finding, HasSubstr("gives 4 instead of 3"));
}

TEST_F(Checks, EveryGeometryOfATwoPassSumMayWinThoughItCancels) {
  std::vector<float> x(600);
  for (std::size_t i = 0; i < 300; ++i) x[599 - i] = -(x[i] = 1e4F / static_cast<float>(i + 3));
  std::vector<float> partials(8, std::numeric_limits<float>::max());
  float total = 0;
  std::set<float> totals;
  for (const unsigned fastest : {2, 3, 5, 8}) {
    const auto sum = [&](const TuneParam& param) {
      const std::size_t length = x.size() / param.grid.x;
      for (std::size_t block = 0; block < param.grid.x; ++block) {
        partials[block] = std::accumulate(x.data() + block * length, x.data() + (block + 1) * length, 0.0F);
      }
      totals.insert(total = std::accumulate(partials.begin(), partials.begin() + param.grid.x, 0.0F));
      device.seconds = param.grid.x == fastest ? 1e-4 : 1e-3;
    };
    const auto outcome = tune(
        {.space = TuneSpace().grids({2, 3, 5, 8}), .writes = {{&total, 1}}, .scratch = {std::span(partials)}}, sum);
    EXPECT_EQ(outcome.winner.grid, Dim3(fastest));
  }
  EXPECT_GT(totals.size(), 2U);
  EXPECT_EQ(messages.count("warning"), 0);
}

TEST(Scalars, ReadsNarrowTypes) {
  detail::HostBackend host;
  std::array<std::uint16_t, 4> bits{0x3c00, 0xc100, 0x0001, 0x7c00};
  const auto valuesAs = [&](ElementType type) {
    Buffer range(bits.data(), 4);
    range.type = type;
    const detail::Scalars scalars(range, host, nullptr);
    return std::vector{scalars.value(0), scalars.value(1), scalars.value(2), scalars.value(3)};
  };
  EXPECT_THAT(valuesAs(ElementType::f16), testing::ElementsAre(1, -2.5, 0x1p-24, INFINITY));
  EXPECT_THAT(valuesAs(ElementType::bf16), testing::ElementsAre(0x1p-7, -8, 0x1p-133, 0x1p121));
  EXPECT_THAT(valuesAs(ElementType::i16), testing::ElementsAre(15360, -16128, 1, 31744));
}

}  // namespace
}  // namespace reprotune::test
