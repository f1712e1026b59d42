// What a sample holds, and what the budget is charged with.

#include <set>
#include <thread>

#include "tune/base/clock.hpp"
#include "tune/trial/host_lead.hpp"
#include "tune/trial/rig.hpp"

namespace reprotune::test {
namespace {

using Budget = TuningRig;

void work(double seconds) {
  for (const double start = detail::monotonicSeconds(); detail::monotonicSeconds() - start < seconds;) {
  }
}

/// A model of a GPU's stream. Its timer starts when a hold ends, and runs on while the device waits for the host.
class QueueingDevice : public FakeDevice {
 public:
  bool hold(double forSeconds, Stream /*stream*/) override {
    held = forSeconds;
    return true;
  }
  double time(FunctionRef<void()> calling, int calls, Stream stream) override {
    const double start = detail::monotonicSeconds();
    const double own = FakeDevice::time(calling, calls, stream);
    return own + std::max(0.0, detail::monotonicSeconds() - start - std::exchange(held, 0) - 12e-6);
  }

  double held = 0;
};

std::int64_t winnerOn(const std::shared_ptr<QueueingDevice>& device, ApplyRef apply) {
  Tuner tuner({.resourcePath = "", .tuneBudgetMs = 1e9, .customBackend = device});
  return tuner
      .launch({.key = {"probe"},
               .space =
                   [] {
                     return TuneSpace().knob("v", {0, 1, 2, 3, 4, 5, 6, 7});
                   },
               .numerics = Numerics::invariant,
               .idempotent = true},
              apply)
      .param.knob("v");
}

TEST(HostLead, GrowsUntilItCoversTheHostAndShrinksAgain) {
  detail::HostLead lead;
  lead.observe(3e-6, 10e-6, false);
  EXPECT_FALSE(lead.fellShort());
  EXPECT_EQ(lead.seconds(), 0);
  lead.observe(0.01, 0.01, true);
  EXPECT_TRUE(lead.fellShort());
  EXPECT_EQ(lead.seconds(), 0);
  for (const bool fallsShort : {true, false, false}) {
    lead.observe(20e-6, 20e-6, false);
    EXPECT_EQ(lead.fellShort(), fallsShort);
  }
  for (int runs = 0; runs < 4; ++runs) lead.observe(3e-6, 10e-6, false);
  EXPECT_EQ(lead.seconds(), 0);
}

TEST(HostLead, GivesUpOnAnApplyThatWaitsForTheStream) {
  detail::HostLead lead;
  int shortfalls = 0;
  for (int runs = 0; runs < 20; ++runs) {
    lead.observe(lead.seconds() + 1e-3, 1e-3, false);
    shortfalls += lead.fellShort() ? 1 : 0;
  }
  EXPECT_EQ(shortfalls, 2);
  EXPECT_EQ(lead.seconds(), 0);
}

// A loaded machine can stall the host for longer than any lead, so one success in several is enough.
TEST(Samples, LeaveOutWhatApplyCostsOnTheHost) {
  std::int64_t winner = 0;
  for (int attempt = 0; attempt < 20 && winner != 5; ++attempt) {
    const auto device = std::make_shared<QueueingDevice>();
    winner = winnerOn(device, [&](const TuneParam& param) {
      const bool isBest = param.knob("v") == 5;
      work(isBest ? 2e-3 : 0);
      device->seconds = isBest ? 1e-3 : 2.5e-3;
    });
  }
  EXPECT_EQ(winner, 5);
}

TEST(Samples, HaveTimeToSpareForAnApplyThatHasSoFarBeenQuick) {
  const auto device = std::make_shared<QueueingDevice>();
  std::set<double> holds;
  winnerOn(device, [&](const TuneParam&) { holds.insert(device->held); });
  holds.erase(0);  // Of the runs that are not timed.
  ASSERT_FALSE(holds.empty());
  EXPECT_GE(*holds.begin(), 20e-6);
}

TEST_F(Budget, CodeThatLoadsAtItsFirstLaunchIsNotChargedToTheBudget) {
  options.tuneBudgetMs = 60e3;
  std::set<std::int64_t> loaded;
  const detail::Entry decided = tuneIdle(variants(8), [&](const TuneParam& param) {
    laterIsFaster(param);
    if (loaded.insert(param.knob("v")).second) device.seconds += 100;
  });
  EXPECT_EQ(variantOf(decided), 7);
}

TEST_F(Budget, NorIsTheDefaultsFirstLaunchOrCompiling) {
  struct Compiled : Tunable {
    TuneKey tuneKey() const override { return {"probe"}; }
    TuneSpace tuneSpace() const override { return variants(3); }
    Numerics numerics() const override { return Numerics::invariant; }
    bool idempotent() const override { return true; }
    void prepare(std::span<const Candidate> /*candidates*/) override {
      std::this_thread::sleep_for(std::chrono::milliseconds(400));
    }
    void apply(const TuneParam& /*param*/) override {
      if (std::exchange(isFirst, false)) prepare({});
    }

    bool isFirst = true;
  } kernel;
  options.tuneBudgetMs = 400;
  EXPECT_EQ(tune(kernel).candidatesTimed, 3);
}

TEST_F(Budget, ASlowDefaultStillMeetsItsRivals) {
  options.tuneBudgetMs = 10e3;
  for (const double defaultSeconds : {4.1, 60.0}) {
    forget();
    const auto apply = [&](const TuneParam& param) { device.seconds = param.knob("v") == 0 ? defaultSeconds : 0.04; };
    const detail::Entry found = tuneIdle(variants(5), apply);
    EXPECT_EQ(found.candidatesTimed, defaultSeconds < 10 ? 5 : 2);
    EXPECT_DOUBLE_EQ(found.seconds, 0.04);
  }
}

TEST_F(Budget, ASmallSpaceIsTimedInFullOnlyWhileThatIsCheap) {
  options.tuneBudgetMs = 1e9;
  const auto timed = [&](int candidates, double secondsEach) {
    forget();
    return tuneIdle(variants(candidates), [&](const TuneParam&) { device.seconds = secondsEach; }).candidatesTimed;
  };
  EXPECT_EQ(timed(60, 1), 60);
  EXPECT_LT(timed(60, 1e3), 30);
  EXPECT_LT(timed(100, 1), 30);
}

TEST_F(Budget, CandidatesThatAreSlowEveryTimeAreCharged) {
  options.tuneBudgetMs = 60e3;
  const auto slow = [&](const TuneParam& param) { device.seconds = param.knob("v") == 0 ? 1 : 20; };
  EXPECT_THAT(tuneIdle(variants(20), slow).candidatesTimed, testing::AllOf(testing::Ge(2), testing::Le(5)));
}

}  // namespace
}  // namespace reprotune::test
