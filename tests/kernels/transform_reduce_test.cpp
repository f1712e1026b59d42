#include "kernels/fixture.hpp"
#include "kernels/functors.hpp"

namespace reprotune::test {
namespace {

TEST(TransformReduce, GivesSeveralSumsAndUpdatesOnce) {
  constexpr std::size_t n = 10007;
  for (const Determinism level : {Determinism::exact, Determinism::replay, Determinism::off}) {
    Machine machine({.determinism = level});
    Array<double> x = machine.upload(std::vector<double>(n, 2));
    EXPECT_EQ(incrementAndMoments(machine.queue, n, x.data()), (std::array<double, 3>{3.0 * n, 9.0 * n, n}));
    EXPECT_EQ(x.download(), std::vector<double>(n, 3));
  }
}

TEST(ForEach, ABoundedFunctorMeetsEachElementOnce) {
  for (const Options& options : {Options{.enableTuning = false}, Options{}, Options{.device = "host"}}) {
    Machine machine(options);
    for (const std::size_t n : awkwardSizes) {
      Array<double> x = machine.upload(std::vector<double>(n, 2));
      incrementInSmallBlocks(machine.queue, n, x.data());
      EXPECT_EQ(x.download(), std::vector<double>(n, 3)) << n;
    }
  }
}

TEST(StrictMath, ComplexProductsAreNotFused) {
  // The square of x (1 + i) has the real part x x - x x, which a fused operation makes the rounding error of x x.
  const std::vector<double> z(64, 0.1);
  std::vector<double> square(z.size());
  if (!multiplyWhereFmaExists(z.size() / 2, z.data(), z.data(), square.data())) GTEST_SKIP() << "no FMA here";
  for (std::size_t i = 0; i < z.size(); i += 2) ASSERT_EQ(square[i], 0);
}

TEST(TransformReduce, CountsPastThirtyTwoBits) {
  Machine machine;
  // The host takes seconds for each length, so it checks one, and only where the library is optimised.
  const bool onHost = machine.queue.onHost();
  if (onHost && !REPROTUNE_TEST_OPTIMISED) GTEST_SKIP() << "too slow without optimisation";
  constexpr std::size_t half = std::size_t{1} << 31;
  for (const std::size_t n : {2 * half + 1, half - 1, half, half + 1, 2 * half - 1, 3 * half + 597}) {
    const std::size_t rest = n % 1024, total = n / 1024 * (1023 * 512) + rest * (rest - 1) / 2;
    EXPECT_EQ(sumOfResidues(machine.queue, n, Determinism::exact), static_cast<double>(total)) << n;
    if (onHost) break;
    EXPECT_EQ(sumOfResidues(machine.queue, n, Determinism::replay), static_cast<double>(total)) << n;
  }
}

}  // namespace
}  // namespace reprotune::test
