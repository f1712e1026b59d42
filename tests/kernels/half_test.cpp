#include <reprotune/half.hpp>

#include <reprotune/blas.hpp>

#include "kernels/fixture.hpp"

namespace reprotune::test {
namespace {

static_assert(std::is_same_v<Arithmetic<Half>, float>);
static_assert(std::is_same_v<Arithmetic<BFloat16>, float>);
static_assert(std::is_same_v<Arithmetic<float>, float>);
static_assert(std::is_same_v<Arithmetic<double>, double>);
static_assert(!std::is_convertible_v<Half, float> && !std::is_convertible_v<float, BFloat16>);

template <class T>
class NarrowType : public testing::Test {};
using NarrowTypes = testing::Types<Half, BFloat16>;
TYPED_TEST_SUITE(NarrowType, NarrowTypes);

TEST(HalfTypes, HaveTheirStandardEncodings) {
  EXPECT_EQ(widen(Half{0x3c00}), 1.0F);
  EXPECT_EQ(widen(Half{0xfbff}), -65504.0F);
  EXPECT_EQ(widen(Half{0x0001}), 0x1p-24F);
  EXPECT_EQ(widen(Half{0x7c00}), INFINITY);
  EXPECT_EQ(widen(BFloat16{0xbf81}), -1 - 0x1p-7F);
  EXPECT_EQ(narrow<Half>(65520.0F).bits, 0x7c00);
  EXPECT_EQ(narrow<Half>(65519.0F).bits, 0x7bff);
  EXPECT_EQ(narrow<Half>(1e30F).bits, 0x7c00);
  EXPECT_TRUE(std::isnan(widen(narrow<Half>(NAN))) && std::isnan(widen(narrow<BFloat16>(NAN))));
}

TYPED_TEST(NarrowType, EveryValueAndEveryMidpointRoundsToNearestEven) {
  std::vector<float> inputs;
  std::vector<std::uint16_t> expected;
  for (std::uint16_t bits = 0; std::isfinite(widen(TypeParam{static_cast<std::uint16_t>(bits + 1)})); ++bits) {
    const float low = widen(TypeParam{bits}), high = widen(TypeParam{static_cast<std::uint16_t>(bits + 1)});
    const float middle = low + (high - low) / 2;
    inputs.insert(inputs.end(), {low, -low, std::nextafter(middle, low), middle, std::nextafter(middle, high)});
    for (const int result : {+bits, bits | 0x8000, +bits, bits + bits % 2, bits + 1}) expected.push_back(result);
  }
  Machine machine({.enableTuning = false});
  Array<float> x = machine.upload(inputs);
  Array<TypeParam> y(machine.tuner.backend(), x.size());
  copy(machine.queue, x.size(), x.data(), y.data());
  copy(machine.queue, x.size(), y.data(), x.data());
  const std::vector<TypeParam> narrowed = y.download();
  const std::vector<float> widened = x.download();
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    ASSERT_EQ(narrowed[i].bits, expected[i]) << hex(inputs[i]);
    ASSERT_EQ(widened[i], widen(narrowed[i]));
  }
}

}  // namespace
}  // namespace reprotune::test
