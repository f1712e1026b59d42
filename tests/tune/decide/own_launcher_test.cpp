// What a framework with a launcher of its own uses: `decide`, `find`, `reject`, the hooks of a search, and `fits`.

#include <stdexcept>

#include <reprotune/array.hpp>

#include "tune/trial/rig.hpp"

namespace reprotune::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// y += x. Its last variant is the fastest.
struct Adding : Tunable {
  explicit Adding(FakeDevice& given) : device(given) {}

  TuneKey tuneKey() const override { return {"probe", y.size()}; }
  TuneSpace tuneSpace() const override {
    ++spaces;
    std::vector<Candidate> list;
    for (std::int64_t v = 0; v < variants; ++v) list.push_back({.knobs = {{"v", v}}});
    return TuneSpace().candidates(list);
  }
  void buffers(Buffers& declare) const override {
    if (declares) declare.updates({const_cast<double*>(y.data()), y.size()});
  }
  Numerics numerics() const override { return stated; }
  bool fits(const TuneParam& param) const override { return vouches && param.knob("v") < variants; }
  void apply(const TuneParam& param) override {
    ++applies;
    device.seconds = 1e-3 / static_cast<double>(1 + param.knob("v"));
    if (before) before(param);
    for (std::size_t i = 0; i < y.size(); ++i) y[i] += x * static_cast<double>(1 + i);
    if (param.knob("v") == wrong) y[0] += 1;
  }

  FakeDevice& device;
  std::vector<double> y = std::vector<double>(64);
  double x = 1;
  std::int64_t variants = 3, wrong = -1;
  Numerics stated = Numerics::unknown;
  bool declares = true, vouches = false;
  std::function<void(const TuneParam&)> before;
  int applies = 0;
  mutable int spaces = 0;
};

struct WithSearchHooks : Adding {
  using Adding::Adding;

  void beginSearch() override {
    if (isShort) throw OutOfMemory("no room for the backup");
    ++begun;
    saved = y;
  }
  void endSearch() override {
    ++ended;
    std::ranges::copy(saved, y.begin());
  }

  std::vector<double> saved;
  bool isShort = false;
  int begun = 0, ended = 0;
};

class OwnLauncher : public TuningRig {
 protected:
  static std::string said(const std::optional<LaunchResult>& result) {
    if (!result) return "nothing";
    return std::string(toString(result->source)) + ' ' + std::to_string(result->param.knob("v")) +
           (result->settled ? " settled" : "");
  }
  /// Decides, checks that memory is as it was, and launches.
  std::string step(Adding& any) {
    const std::vector<double> found = any.y;
    any.applies = 0;
    const LaunchResult result = tuner().decide(any);
    EXPECT_FALSE(result.launched);
    EXPECT_EQ(any.y, found);
    trials = any.applies;
    any.apply(result.param);
    return said(result);
  }
  std::string settle(Adding& any) {
    std::string last;
    for (int steps = 0; steps < 40 && !last.ends_with("settled"); ++steps) last = step(any);
    return last;
  }
  /// Checks that it runs nothing, saves nothing and does not wait.
  std::string find(Adding& any) {
    const std::string cache = std::filesystem::exists(cacheFile) ? readFile(cacheFile) : "";
    any.applies = 0;
    device.busy = true;
    std::string answer = said(tuner().find(any));
    device.busy = false;
    EXPECT_EQ(any.applies, 0);
    EXPECT_EQ(device.waited, 0);
    EXPECT_TRUE(cache.empty() || readFile(cacheFile) == cache);
    return answer;
  }

  Adding kernel{device};
  int trials = 0;  ///< In the last step.
};

TEST_F(OwnLauncher, DecideTunesAndProbesButLeavesTheLaunchToTheCaller) {
  for (const Numerics stated : {Numerics::unknown, Numerics::invariant, Numerics::orderDependent}) {
    forget();
    kernel.stated = stated;
    EXPECT_EQ(step(kernel), "tuned 2");
    for (const char* expected : {"cached 2", "cached 2", "cached 2", "cached 2 settled"}) {
      EXPECT_EQ(step(kernel), expected);
      EXPECT_EQ(trials, 2);
    }
    for (int run = 0; run < 2; ++run, restart()) {
      EXPECT_EQ(step(kernel), "cached 2 settled");
      EXPECT_EQ(trials, 0);
    }
  }
}

TEST_F(OwnLauncher, DecideUndoesTheLooksAtBlankData) {
  kernel.stated = Numerics::invariant;
  kernel.x = 0;
  for (int steps = 0; steps < 40; ++steps) step(kernel);
  kernel.x = 1;
  std::string last;
  for (int steps = 0; steps < 20 && !last.starts_with("tuned"); ++steps) last = step(kernel);
  EXPECT_EQ(last, "tuned 2");
}

TEST_F(OwnLauncher, DecideCatchesAWinnerThatTurnsOutWrong) {
  step(kernel);
  kernel.wrong = 2;
  EXPECT_EQ(step(kernel), "pinned 0");
  EXPECT_EQ(entry().evidence, "refuted");
}

TEST_F(OwnLauncher, ARunThatCannotBeUndoneIsReportedAsLaunched) {
  Array<double> hidden(device, 8);
  hidden.data()[4] = 0;
  const Launch description{.key = {"probe", 8}, .space = [] { return variants(2); }, .writes = {{hidden.data(), 4}}};
  const auto body = [&](const TuneParam&) { hidden.data()[4] += 1; };
  const LaunchResult result = tuner().decide(detail::LambdaTunable(description, body));
  EXPECT_TRUE(result.launched);
  EXPECT_EQ(hidden.data()[4], 1);
}

TEST_F(OwnLauncher, AnApplyThatAsksForItsParametersGetsThoseOfItsTrial) {
  int asked = 0;
  kernel.before = [&](const TuneParam& param) {
    ++asked;
    EXPECT_EQ(said(tuner().decide(kernel)), "trial " + std::to_string(param.knob("v")));
    EXPECT_EQ(said(tuner().find(kernel)), "trial " + std::to_string(param.knob("v")));
    if (param.knob("v") == 2) tuner().reject(kernel, "too many registers");
  };
  EXPECT_EQ(said(tuner().decide(kernel)), "tuned 1");
  asked = 0;
  EXPECT_EQ(said(tuner().decide(kernel)), "cached 1");
  EXPECT_EQ(asked, 2);
}

TEST_F(OwnLauncher, FindAnswersAsALaunchThatMayNotWait) {
  for (const auto& [stated, unsettled] :
       {std::pair{Numerics::unknown, "default 0"}, {Numerics::invariant, "cached 2"}}) {
    forget();
    kernel.stated = stated;
    EXPECT_EQ(find(kernel), "nothing");
    EXPECT_EQ(tuner().stats().tuned + tuner().stats().pinned, 0U);
    step(kernel);
    for (int run = 0; run < 2; ++run, restart()) {
      for (int finds = 0; finds < 40; ++finds) EXPECT_EQ(find(kernel), unsettled);
    }
    settle(kernel);
    for (int run = 0; run < 2; ++run, restart()) EXPECT_EQ(find(kernel), "cached 2 settled");
  }
}

TEST_F(OwnLauncher, FindGivesNothingWhereItsAnswerWouldHaveToBeSaved) {
  kernel.stated = Numerics::orderDependent;
  kernel.x = 0;
  step(kernel);
  EXPECT_EQ(find(kernel), "nothing");
  kernel.x = 1;
  settle(kernel);
  restart();
  kernel.variants = 2;
  EXPECT_EQ(find(kernel), "nothing");
  forget();
  options.onMiss = OnMiss::error;
  EXPECT_EQ(find(kernel), "nothing");
}

TEST_F(OwnLauncher, ACallerThatTrustsASettledAnswerIsStillTunedWhenDataCome) {
  kernel.x = 0;
  EXPECT_EQ(settle(kernel), "cached 0 settled");
  kernel.x = 1;
  for (int steps = 0; steps < 30; ++steps) {
    if (!find(kernel).ends_with("settled")) step(kernel);
  }
  EXPECT_EQ(find(kernel), "cached 2 settled");
}

TEST_F(OwnLauncher, LaunchStillNoticesARefusalOfWhatFindHasAnswered) {
  settle(kernel);
  restart();
  find(kernel);
  kernel.before = [&](const TuneParam& param) { device.refusal = param.knob("v") == 2; };
  EXPECT_THAT([&] { tuner().launch(kernel); }, testing::ThrowsMessage<Error>(HasSubstr("the device refused")));
}

TEST_F(OwnLauncher, ARejectedDecisionIsWithdrawnAtOnceAndNotChosenAgain) {
  for (const Numerics stated : {Numerics::unknown, Numerics::orderDependent}) {
    forget();
    kernel.stated = stated;
    EXPECT_THAT([&] { tuner().reject(kernel, "why"); }, testing::ThrowsMessage<Error>(HasSubstr("no decision")));
    settle(kernel);
    kernel.applies = 0;
    tuner().reject(kernel, "too many registers");
    tuner().reject(kernel, "again");
    EXPECT_EQ(kernel.applies, 0);
    EXPECT_EQ(entry().evidence, "rejected");
    EXPECT_THAT(entry().finding, testing::EndsWith("v=2: too many registers"));
    EXPECT_EQ(find(kernel), stated == Numerics::unknown ? "cached 0" : "nothing");
    EXPECT_EQ(step(kernel), "tuned 1");
    tuner().reject(kernel, "that too");
    EXPECT_EQ(step(kernel), "tuned 0");
    EXPECT_EQ(settle(kernel), "cached 0 settled");
  }
  EXPECT_EQ(messages.count("too many registers; deciding it again"), 2);
  EXPECT_EQ(messages.count("too many registers; deciding it again, which can change the bits"), 1);
}

TEST_F(OwnLauncher, ARejectedDefaultDoesNotWinAndRejectingAllEndsInAnError) {
  kernel.before = [&](const TuneParam& param) { device.seconds = 1e-3 * static_cast<double>(1 + param.knob("v")); };
  for (const char* expected : {"tuned 0", "tuned 1", "tuned 2"}) {
    EXPECT_EQ(step(kernel), expected);
    EXPECT_EQ(settle(kernel), std::string("cached ") + std::string_view(expected).back() + " settled");
    tuner().reject(kernel, "no");
  }
  EXPECT_EQ(tuner().decide(kernel).param.knob("v"), 0);
  EXPECT_THAT([&] { tuner().reject(kernel, "no"); }, testing::ThrowsMessage<Error>(HasSubstr("rejected again")));
}

TEST_F(OwnLauncher, SoDoesRejectingADefaultThatNoSearchCanReplace) {
  options.onMiss = OnMiss::useDefault;
  const auto retry = [&] {
    for (int round = 0; round < 1000; ++round) {
      tuner().decide(kernel);
      tuner().reject(kernel, "no");
    }
  };
  EXPECT_THAT(retry, testing::ThrowsMessage<Error>(HasSubstr("rejected again")));
}

TEST_F(OwnLauncher, ARejectedDefaultGetsAStandInInTheNextRun) {
  kernel.stated = Numerics::invariant;
  tuner().decide(kernel, {.pinOnMiss = true});
  tuner().reject(kernel, "too many registers");
  restart();
  kernel.before = [&](const TuneParam& param) { device.refusal = param.knob("v") == 0; };
  EXPECT_EQ(step(kernel), "tuned 2");
}

TEST_F(OwnLauncher, TheHooksOfASearchRunOnceAndNeverForAProbe) {
  for (const bool declares : {false, true}) {
    forget();
    WithSearchHooks hooked(device);
    hooked.declares = declares;
    hooked.stated = Numerics::invariant;
    EXPECT_EQ(step(hooked), declares ? "tuned 2" : "tuned 2 settled");
    step(hooked);
    EXPECT_EQ(trials, declares ? 2 : 0);
    settle(hooked);
    EXPECT_THAT((std::array{hooked.begun, hooked.ended}), ElementsAre(1, 1));
    EXPECT_EQ(entry().evidence, declares ? "bits" : "unchecked");
  }
}

TEST_F(OwnLauncher, ASearchEndsAfterAnExceptionAndDoesNotBeginWithoutRoom) {
  WithSearchHooks hooked(device);
  hooked.declares = false;
  hooked.stated = Numerics::invariant;
  hooked.before = [](const TuneParam& param) {
    if (param.knob("v") == 2) throw std::logic_error("the kernel's own");
  };
  EXPECT_THROW(tuner().decide(hooked), std::logic_error);
  EXPECT_EQ(hooked.y, std::vector<double>(64));
  hooked.isShort = true;
  EXPECT_EQ(step(hooked), "pinned 0");
  EXPECT_THAT((std::array{trials, hooked.begun, hooked.ended}), ElementsAre(0, 1, 1));
}

TEST_F(OwnLauncher, AProbeThatChangesWhatOnlyTheSearchHooksSaveIsTheRealLaunch) {
  struct Counting : Adding {
    using Adding::Adding;
    void buffers(Buffers& declare) const override { declare.updates({values.data(), 1}); }
    void beginSearch() override { saved = values.data()[1]; }
    void endSearch() override { values.data()[1] = saved; }

    mutable Array<double> values{device, 2};
    double saved = 0;
  } counting(device);
  std::fill_n(counting.values.data(), 2, 0);
  counting.stated = Numerics::invariant;
  counting.before = [&](const TuneParam&) { ++counting.values.data()[0], ++counting.values.data()[1]; };
  for (int launches = 0; launches < 5; ++launches) tuner().launch(counting);
  EXPECT_EQ(tuner().launch(counting).param.knob("v"), 0) << "the winner cannot be checked";
  EXPECT_THAT(std::span(counting.values.data(), 2), ElementsAre(6, 6));
}

TEST_F(OwnLauncher, FitsSparesAWarmRunTheSpace) {
  for (const bool declares : {false, true}) {
    forget();
    WithSearchHooks hooked(device);
    hooked.declares = declares;
    hooked.stated = Numerics::invariant;
    hooked.vouches = true;
    settle(hooked);
    for (const OnMiss onMiss : {OnMiss::error, OnMiss::tune}) {
      restart();
      options.onMiss = onMiss;
      hooked.spaces = 0;
      EXPECT_EQ(find(hooked), "cached 2 settled");
      EXPECT_EQ(step(hooked), "cached 2 settled");
      EXPECT_EQ(said(tuner().launch(hooked)), "cached 2 settled");
      EXPECT_EQ(said(tuner().launch(hooked)), "cached 2 settled");
      EXPECT_THAT((std::array{hooked.spaces, hooked.applies}), ElementsAre(0, 3));
      EXPECT_EQ(tuner().stats().cached, 1U);
    }
    hooked.variants = 2;
    EXPECT_EQ(step(hooked), "default 0 settled");
    hooked.variants = 3;
    EXPECT_EQ(step(hooked), "cached 2 settled");
  }
}

TEST_F(OwnLauncher, FitsDoesNotHideARebuildOrARefusal) {
  kernel.vouches = true;
  settle(kernel);
  restart();
  std::filesystem::remove_all(directory / "checks");
  kernel.variants = 4;
  EXPECT_EQ(step(kernel), "tuned 3");
  settle(kernel);
  restart();
  kernel.applies = 0;
  kernel.before = [](const TuneParam& param) {
    if (param.knob("v") == 3) throw CandidateRefused("not today");
  };
  EXPECT_THROW(tuner().launch(kernel), CandidateRefused);
  EXPECT_EQ(kernel.applies, 1);
}

TEST_F(OwnLauncher, ARefusalOfWhatFitsVouchedForIsNotChargedToTheDefault) {
  struct Trusting : Adding {
    using Adding::Adding;
    bool idempotent() const override { return true; }
    bool fits(const TuneParam& /*param*/) const override { return true; }
  } trusting(device);
  trusting.declares = false;
  trusting.x = 0;
  trusting.stated = Numerics::invariant;
  settle(trusting);
  restart();
  options.onMiss = OnMiss::useDefault;
  trusting.variants = 2;
  trusting.before = [](const TuneParam& param) {
    if (param.knob("v") == 2) throw DeviceRefused("too many registers");
  };
  EXPECT_EQ(tuner().launch(trusting).param.knob("v"), 0);
}

TEST_F(OwnLauncher, RejectSkipsACandidateInATrialOfLaunchToo) {
  kernel.before = [&](const TuneParam& param) {
    if (param.knob("v") == 2) tuner().reject(kernel, "too many registers");
  };
  EXPECT_EQ(tuner().launch(kernel).param.knob("v"), 1);
}

TEST_F(OwnLauncher, EveryResultSaysWhatTuningGained) {
  kernel.stated = Numerics::invariant;
  for (int launches = 0; launches < 8; ++launches) {
    if (launches == 7) restart();
    const LaunchResult result = tuner().launch(kernel);
    EXPECT_TRUE(result.launched);
    EXPECT_NEAR(result.defaultSeconds, 1e-3, 1e-6);
    EXPECT_NEAR(result.gain(), 3, 0.01);
  }
  kernel.variants = 2;
  Adding otherSite = kernel;
  otherSite.y.resize(65);
  EXPECT_EQ(tuner().launch(otherSite, {.pinOnMiss = true}).gain(), 1);
}

}  // namespace
}  // namespace reprotune::test
