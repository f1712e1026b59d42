#include <reprotune/exact_sum.hpp>

#include <cfenv>
#include <cstring>

#ifdef REPROTUNE_TEST_MPFR
#include <mpfr.h>
#endif

#include "kernels/fixture.hpp"
#include "kernels/hard_sums.hpp"

namespace reprotune::test {
namespace {

std::string hexValue(const ExactSum& sum, bool asFloat) { return asFloat ? hex(sum.value<float>()) : hex(sum.value()); }

/// One by one, all at once, and as merged thirds.
std::vector<ExactSum> summedThreeWays(std::span<const double> terms) {
  std::vector<ExactSum> sums(3), thirds(3);
  for (std::size_t i = 0; i < terms.size(); ++i) {
    sums[0].add(terms[i]);
    thirds[i % 3].add(terms[i]);
  }
  sums[1].add(terms);
  for (const ExactSum& third : thirds) sums[2].merge(third);
  return sums;
}

void expectTotals(const std::vector<HardSum>& cases) {
  for (const HardSum& each : cases) {
    for (const ExactSum& sum : summedThreeWays(each.terms))
      EXPECT_EQ(hexValue(sum, each.isFloat), hex(each.total)) << each.name;
  }
}

TEST(ExactSum, GivesTotalsKnownByConstruction) { expectTotals(constructedSums()); }

TEST(ExactSum, GivesPublishedTotals) {
  if (publishedSums().empty()) GTEST_SKIP() << "the public data sets are not here";
  expectTotals(publishedSums());
}

TEST(ExactSum, AgreesWithMpfr) {
#ifdef REPROTUNE_TEST_MPFR
  mpfr_t total;
  mpfr_init2(total, 2300);
  for (std::uint64_t seed = 0; seed < 480; ++seed) {
    const std::vector<double> terms = troublesomeTerms(seed, seed >= 320);
    mpfr_set_zero(total, -1);
    for (const double term : terms) {
      mpfr_t exact;
      mpfr_init_set_d(exact, term, MPFR_RNDN);
      ASSERT_EQ(mpfr_add(total, total, exact, MPFR_RNDN), 0);
      mpfr_clear(exact);
    }
    for (const ExactSum& sum : summedThreeWays(terms)) {
      ASSERT_EQ(hex(sum.value()), hex(mpfr_get_d(total, MPFR_RNDN))) << "seed " << seed;
      ASSERT_EQ(hex(sum.value<float>()), hex(mpfr_get_flt(total, MPFR_RNDN))) << "seed " << seed;
    }
  }
  mpfr_clear(total);
  mpfr_free_cache();
#else
  GTEST_SKIP() << "built without MPFR";
#endif
}

TEST(ExactSum, HasOneNormalForm) {
  for (std::uint64_t seed = 0; seed < 64; ++seed) {
    std::vector<ExactSum> sums = summedThreeWays(troublesomeTerms(seed, false));
    for (ExactSum& sum : sums) {
      sum.normalize();
      EXPECT_TRUE(std::equal(sum.words(), sum.words() + ExactSum::wordCount, sums[0].words())) << "seed " << seed;
    }
  }
}

TEST(ExactSum, SubtractsAsItWouldAddTheNegatedTerms) {
  for (std::uint64_t seed = 0; seed < 64; ++seed) {
    ExactSum difference, taken, expected;
    for (ExactSum* sum : {&difference, &expected}) sum->add(troublesomeTerms(seed + 64, false));
    for (const double term : troublesomeTerms(seed, seed >= 32)) {
      taken.add(term);
      expected.add(-term);
    }
    difference.subtract(taken);
    EXPECT_EQ(hex(difference.value()), hex(expected.value() + 0.0)) << "seed " << seed;
  }
  ExactSum large, larger;
  large.add(1e30);
  larger.add({{1e30, 1e-30}});
  larger.subtract(large);
  EXPECT_EQ(larger.value(), 1e-30);
  large.subtract(large);
  EXPECT_EQ(hex(large.value()), hex(0.0));
}

TEST(ExactSum, CarriesBeforeADigitOverflows) {
  // The upper 52 bits of this term land in one digit, which 4096 of them would overflow.
  const double term = 0x1.fffffffffffffp+1;
  ExactSum sum;
  for (int i = 0; i < 1 << 14; ++i) sum.add(term);
  EXPECT_EQ(sum.value(), term * (1 << 14));
}

TEST(ExactSum, RoundsDoublesBelowTheLeastFloat) {
  const auto asFloat = [](std::initializer_list<double> terms) { return hex(referenceSum<float>(std::vector(terms))); };
  EXPECT_EQ(asFloat({0x1p-150}), hex(0.0));
  EXPECT_EQ(asFloat({-0x1p-151}), hex(-0.0));
  EXPECT_EQ(asFloat({0x1p-150, 0x1p-900}), hex(0x1p-149));
  EXPECT_EQ(asFloat({0x1p-149, 0x1p-150}), hex(0x1p-148));
}

TEST(ExactSum, IgnoresTheRoundingMode) {
  const std::vector<double> terms = troublesomeTerms(10, false);
  const double expected = referenceSum<double>(terms);
  ExactSum sum;
  std::fesetround(FE_UPWARD);
  sum.add(terms);
  const double total = sum.value();
  std::fesetround(FE_TONEAREST);
  EXPECT_EQ(hex(total), hex(expected));
}

TEST(ExactSum, SetsOffNoTrapAndLeavesTrapsOn) {
  std::vector<double> terms(64, 0x1p-1074);
  terms[0] = 1, terms[1] = -1;
  constexpr int traps = FE_UNDERFLOW | FE_OVERFLOW | FE_INVALID;
  ExactSum sum;
  if (feenableexcept(traps) == -1) GTEST_SKIP() << "this processor has no traps";
  sum.add(terms);
  const double total = sum.value();
  EXPECT_EQ(fedisableexcept(traps), traps);
  EXPECT_EQ(hex(total), hex(62 * 0x1p-1074));
}

}  // namespace
}  // namespace reprotune::test
