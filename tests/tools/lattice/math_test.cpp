#include <cmath>
#include <limits>

#include "lattice/math/hermitian.hpp"
#include "lattice/math/random.hpp"
#include "lattice/math/su3.hpp"
#include "support/support.hpp"

namespace reprotune::lattice {
namespace {

using testing::ElementsAre;

TEST(LatticeRandom, PhiloxGivesThePublishedAnswers) {
  EXPECT_THAT(philox({0, 0, 0, 0}, 0), ElementsAre(0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8));
  EXPECT_THAT(philox({0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344}, 0x299f31d0a4093822),
              ElementsAre(0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1));
}

TEST(LatticeRandom, GaussiansHaveTheirMoments) {
  constexpr int count = 40'000;
  double mean = 0, square = 0, fourth = 0, cross = 0;
  for (int site = 0; site < count; ++site) {
    const Complex<double> z = Random({7, 0, Purpose::momenta}, site).gaussian();
    mean += (z.re + z.im) / count;
    square += norm2(z) / count;
    fourth += norm2(z) * norm2(z) / count;
    cross += z.re * z.im / count;
  }
  const double fourSigma = 4 / std::sqrt(count);
  EXPECT_NEAR(mean, 0, fourSigma);
  EXPECT_NEAR(square, 1, fourSigma);
  EXPECT_NEAR(fourth, 2, std::sqrt(20) * fourSigma);
  EXPECT_NEAR(cross, 0, fourSigma / 2);
}

TEST(LatticeMath, TheLogarithmIsRightToThreeUlps) {
  Random random({1, 0, Purpose::metropolis}, 0);
  for (int n = 0; n < 20'000; ++n) {
    const double x = std::ldexp(1 + random.uniform().re, n % 2 == 0 ? n % 3 - 1 : n % 2040 - 1020);
    ASSERT_NEAR(logarithm(x), std::log(x), 0x3p-52 * std::abs(std::log(x))) << x;
  }
  EXPECT_EQ(logarithm(1), 0);
  for (const double bad : {0.0, -1.0, std::numeric_limits<double>::infinity()}) EXPECT_TRUE(std::isnan(logarithm(bad)));
}

TEST(LatticeMath, TheExponentialIsItsSeriesAndStaysInTheGroup) {
  Random random({2, 0, Purpose::momenta}, 0);
  for (const double size : {0.0, 1e-9, 0.17, 1.5}) {
    const Matrix x = size * algebraPart(Matrix::of([&](int) { return random.gaussian(); }));
    Matrix term = plusIdentity({}), series = term;
    for (int n = 1; n < 60; ++n) {
      term = 1.0 / n * (term * x);
      series = series + term;
    }
    EXPECT_LT(norm2(exponential(x) - series), 1e-28) << size;
    EXPECT_LT(norm2(exponential(x) - groupPart(series)), 1e-28) << size;
  }
}

// Digests see the sign of a zero, so a unit field must not depend on whether its third rows were stored or computed.
TEST(LatticeMath, TheUnitMatrixIsCompletedWithNoMinusZero) {
  const Matrix unit = groupPart(plusIdentity({}));
  for (const auto [re, im] : unit.values) EXPECT_FALSE(std::signbit(re) || std::signbit(im));
}

TEST(LatticeMath, AHermitianBlockIsInvertedEvenIfIndefinite) {
  Random random({3, 0, Purpose::momenta}, 0);
  const auto matrix = Hermitian<double>::of([&](int) { return random.gaussian(); });
  const auto vector = Numbers<double, 6>::of([&](int) { return random.gaussian(); });
  Hermitian<double> inverse = matrix;
  invert(inverse);
  EXPECT_LT(norm2(inverse * (matrix * vector) - vector), 1e-24);

  Hermitian<double> known{{{1, 2}, {3, 4}, {5, -6}}};
  setEntry(known, 3, 1, {1, 2});
  EXPECT_DOUBLE_EQ(invert(known), (2 * 4 - 5) * 3 * 5 * -6);
}

}  // namespace
}  // namespace reprotune::lattice
