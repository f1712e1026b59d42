#include <array>
#include <random>

#include <reprotune/for_each.hpp>
#include <reprotune/transform_reduce.hpp>

#include "tune/backend/stretch.hpp"
#include "tune/trial/rig.hpp"

namespace reprotune::test {
namespace {

using testing::Each;

/// Adds 1 to each element of two arrays, or with a null `second` of one.
struct AddOne {
  int* first;
  int* second;

  void operator()(std::size_t i) const {
    ++first[i];
    if (second != nullptr) ++second[i];
  }
};

class HostWatch : public TuningRig {
 protected:
  static constexpr std::size_t n = 64;

  void TearDown() override {
    y = {};
    z = {};
    TuningRig::TearDown();
  }

  void launchOuter(std::initializer_list<Buffer> declared, FunctionRef<void()> body) {
    tuner().launch({.key = {"probe"}, .space = variants(3), .updates = declared}, [&](const TuneParam& param) {
      body();
      laterIsFaster(param);
    });
  }
  void addTo(Array<int>& values, std::size_t count = n) {
    for (std::size_t i = 0; i < count; ++i) ++values.data()[i];
  }

  Array<int> y{device, std::vector<int>(n)}, z{device, std::vector<int>(n)};
};

TEST_F(HostWatch, ARangeThatIsTooShortForItsArrayGetsNoTrialsInAnyRun) {
  for (int launch = 1; launch <= 6; ++launch) {
    launchOuter({{y.data(), n - 1}}, [&] { addTo(y); });
    EXPECT_THAT(y.download(), Each(launch));
    if (launch == 3) {
      EXPECT_EQ(messages.count("warning: 'probe' gets no trials"), 1);
      restart();
    }
  }
  EXPECT_EQ(entry().evidence, "undeclared");
  EXPECT_EQ(device.timings, 0);
}

TEST_F(HostWatch, AKernelThatKeepsToItsPartOfAnArrayIsTuned) {
  launchOuter({{y.data(), n / 2}}, [&] { addTo(y, n / 2); });
  EXPECT_EQ(variantOf(entry()), 2);
  EXPECT_EQ(messages.text(), "");
}

TEST_F(HostWatch, AWriteBetweenTheRowsOfAStridedRangeIsSeen) {
  launchOuter({Buffer::strided(y.data(), 7, 8, 8)}, [&] { addTo(y, n - 1); });
  EXPECT_EQ(y.download()[7], 1);
  EXPECT_EQ(entry().evidence, "undeclared");
}

TEST(Stretch, HashesEachByteOutsideItsHolesAndNoOther) {
  std::vector<unsigned char> memory(20000);
  std::mt19937 random(1);
  for (const auto& [rowBytes, pitch] : {std::pair{3, 5}, {100, 104}, {8300, 8400}, {50, 8400}}) {
    detail::Stretch stretch{&memory[13], &memory[19990], 1};
    stretch.holes[0] = Buffer::strided(&memory[101], rowBytes, 17000 / pitch, pitch);
    const auto hash = [&] {
      detail::Count sum = 0;
      for (std::size_t piece = 0; piece < stretch.pieces(); ++piece) sum += stretch.hashOf<1>(piece, 0);
      return sum;
    };
    const detail::Count before = hash();
    for (int draw = 0; draw < 300; ++draw) {
      const int near = std::array{13, 101, 101 + rowBytes, 101 + pitch, 19990}.at(draw % 5) - 9 + draw / 5 % 18;
      const int at = draw < 90 ? near : static_cast<int>(random() % memory.size());
      const bool inHole = at >= 101 && (at - 101) / pitch < 17000 / pitch && (at - 101) % pitch < rowBytes;
      memory[at] = 1;
      EXPECT_EQ(hash() != before, at >= 13 && at < 19990 && !inHole) << at << " with rows of " << rowBytes;
      memory[at] = 0;
    }
  }
}

TEST_F(HostWatch, AnOverrunThatStartsOnProbationIsNotRepeated) {
  launchOuter({{y.data(), n / 2}}, [&] { addTo(y, n / 2); });
  for (int launch = 1; launch <= 3; ++launch) {
    launchOuter({{y.data(), n / 2}}, [&] { addTo(y); });
    EXPECT_EQ(y.download().front(), launch + 1);
    EXPECT_EQ(y.download().back(), launch);
  }
  EXPECT_EQ(messages.count("gets no trials"), 1);
}

TEST_F(HostWatch, AnAlarmOnProbationDoesNotLetAWrongWinnerThrough) {
  for (const Numerics numerics : {Numerics::unknown, Numerics::invariant, Numerics::orderDependent}) {
    forget();
    std::fill_n(y.data(), n, 0);
    for (int launch = 0; launch < 5; ++launch) {
      tuner().launch({.key = {"probe"}, .space = variants(3), .updates = {{y.data(), n / 2}}, .numerics = numerics},
                     [&](const TuneParam& param) {
                       addTo(y, n / 2);
                       if (launch == 1) y.data()[n - 1] = 1;  // As a neighbour's message might.
                       if (launch > 1 && param.knob("v") == 2) y.data()[0] = 0;
                       laterIsFaster(param);
                     });
      EXPECT_THAT(std::span(y.data(), n / 2), Each(launch + 1));
    }
  }
}

TEST_F(HostWatch, NorDoesItChangeTheParametersOfAnOrderDependentKernel) {
  for (int launch = 0; launch < 40; ++launch) {
    const LaunchResult result = tuner().launch(
        {.key = {"probe"}, .space = variants(3), .updates = {{y.data(), n / 2}}, .numerics = Numerics::orderDependent},
        [&](const TuneParam& param) {
          addTo(y, launch < 2 ? n / 2 : n);
          laterIsFaster(param);
        });
    EXPECT_EQ(result.param.knob("v"), 2) << launch;
  }
  EXPECT_EQ(y.data()[n - 1], 38);
}

TEST_F(HostWatch, AKernelWhoseDeclarationIsMendedIsTunedInTheNextRun) {
  launchOuter({{y.data(), n - 1}}, [&] { addTo(y); });
  restart();
  launchOuter({{y.data(), n}}, [&] { addTo(y); });
  EXPECT_EQ(variantOf(entry()), 2);
  EXPECT_THAT(y.download(), Each(2));
}

TEST_F(HostWatch, ANestedLaunchMustChangeOnlyWhatTheOuterDeclares) {
  int hidden = 0;
  const auto body = [&] {
    addTo(y);
    tuner().launch({.key = {"inner"}, .space = variants(2), .updates = {{&hidden, 1}}},
                   [&](const TuneParam&) { ++hidden; });
  };
  for (int launch = 1; launch <= 3; ++launch) launchOuter({{y.data(), n}}, body);
  EXPECT_EQ(hidden, 3);
  EXPECT_EQ(messages.count("the nested launch 'inner' changes a buffer"), 1);

  forget();
  for (int launch = 1; launch <= 7; ++launch) launchOuter({{y.data(), n}, {&hidden, 1}}, body);
  EXPECT_EQ(hidden, 10);
  EXPECT_THAT(y.download(), Each(10));
  EXPECT_EQ(variantOf(entry()), 2);
}

TEST_F(HostWatch, ARivalsNestedLaunchOnUndeclaredMemoryNeverRuns) {
  int hidden = 0;
  const auto outcome = tune({.space = variants(3), .updates = {{y.data(), n}}}, [&](const TuneParam& param) {
    addTo(y);
    if (laterIsFaster(param) != 2) return;
    tuner().launch({.key = {"inner"}, .updates = {{&hidden, 1}}}, [&](const TuneParam&) { ++hidden; });
  });
  EXPECT_EQ(variantOf(outcome), 1);
  EXPECT_EQ(hidden, 0);
  EXPECT_THAT(y.download(), Each(1));
  EXPECT_EQ(messages.count("cannot win, since the nested launch 'inner'"), 1);
}

TEST_F(HostWatch, TheStateBehindANestedLaunchsHooksAdvancesOnce) {
  struct Generator : Tunable {
    TuneKey tuneKey() const override { return {"inner"}; }
    TuneSpace tuneSpace() const override { return {}; }
    void preTune() override { saved = state; }
    void postTune() override { state = saved; }
    void apply(const TuneParam& /*param*/) override { ++state; }
    int state = 0, saved = 0;
  } generator;
  launchOuter({{y.data(), n}}, [&] {
    addTo(y);
    tuner().launch(generator);
  });
  EXPECT_EQ(generator.state, 1);
  EXPECT_EQ(messages.count("the nested launch 'inner' has hooks"), 1);
}

TEST_F(HostWatch, ANestedLaunchThatOverrunsItsOwnRangeIsNotRepeated) {
  int hidden = 0;
  const auto body = [&] {
    addTo(y);
    tuner().launch({.key = {"inner"}, .space = variants(2), .updates = {{z.data(), n / 2}}},
                   [&](const TuneParam&) { addTo(z), ++hidden; });
  };
  launchOuter({{y.data(), n}, {z.data(), n / 2}}, body);
  EXPECT_THAT(z.download(), Each(1));
  EXPECT_EQ(hidden, 1);
}

TEST_F(HostWatch, AFunctorsSecondArrayIsFoundAndNamed) {
  Queue queue(tuner());
  for (int launch = 0; launch < 3; ++launch) {
    forEach(queue, {.key = {"probe"}, .updates = {{y.data(), n}}}, n, AddOne{y.data(), z.data()});
  }
  EXPECT_THAT(y.download(), Each(3));
  EXPECT_THAT(z.download(), Each(3));
  EXPECT_EQ(messages.count("byte 8 of the functor"), 1);
}

TEST_F(HostWatch, AFunctorThatDeclaresNothingRunsOnce) {
  Queue queue(tuner());
  forEach(queue, {.key = {"probe"}}, n, AddOne{y.data(), nullptr});
  EXPECT_THAT(y.download(), Each(1));
  EXPECT_EQ(entry().evidence, "no-buffers");
}

TEST_F(HostWatch, AFunctorThatDeclaresAllIsTunedAndSettles) {
  Queue queue(tuner());
  int calls = 0;
  const auto counted = [&, add = AddOne{y.data(), z.data()}](std::size_t i) { add(i), calls += i == 0 ? 1 : 0; };
  for (int launch = 1; launch <= 6; ++launch) {
    calls = 0;
    forEach(queue, {.key = {"probe"}, .updates = {{y.data(), n}, {z.data(), n}}}, n, counted);
    EXPECT_EQ(calls == 1, launch == 6) << launch;
  }
  EXPECT_THAT(z.download(), Each(6));
  EXPECT_GT(entry().candidatesTimed, 1);
  EXPECT_EQ(messages.text(), "");
}

TEST_F(HostWatch, AnIdempotentFunctorMayWriteItsWorkspace) {
  Queue queue(tuner());
  const auto viaWorkspace = [out = y.data(), workspace = z.data()](std::size_t i) { out[i] += workspace[i] = 5; };
  forEach(queue, {.key = {"probe"}, .updates = {{y.data(), n}}, .idempotent = true}, n, viaWorkspace);
  EXPECT_THAT(y.download(), Each(5));
  EXPECT_GT(entry().candidatesTimed, 1);
  EXPECT_EQ(messages.text(), "");
}

TEST_F(HostWatch, AReductionsUndeclaredUpdateHappensOnce) {
  Queue queue(tuner());
  const auto addAndSum = [values = y.data()](std::size_t i) { return static_cast<double>(++values[i]); };
  for (int launch = 1; launch <= 3; ++launch) {
    EXPECT_EQ(transformReduce(queue, {.key = {"probe"}}, n, addAndSum), launch * static_cast<double>(n));
  }
  EXPECT_THAT(y.download(), Each(3));
}

TEST_F(HostWatch, AFunctorNestedInAnotherLaunchIsWatchedForIt) {
  Queue queue(tuner());
  const auto body = [&] {
    forEach(queue, {.key = {"inner"}, .updates = {{y.data(), n}}}, n, AddOne{y.data(), z.data()});
  };
  body();
  launchOuter({{y.data(), n}}, body);
  EXPECT_THAT(z.download(), Each(2));
  EXPECT_EQ(entry().evidence, "undeclared");
}

}  // namespace
}  // namespace reprotune::test
