// This program is linked with -ffast-math, so its own arithmetic takes subnormals for zero, and the tests work on bits.

#include <bit>
#include <limits>

#include <reprotune/blas.hpp>
#include <reprotune/reduce.hpp>

#include "kernels/fast_math/user.hpp"
#include "support/support.hpp"

namespace reprotune::test {
namespace {

bool flushesSubnormals() {
  const volatile double least = std::numeric_limits<double>::denorm_min();
  return std::bit_cast<std::uint64_t>(least + least) == 0;
}

template <class T>
class FastMath : public testing::Test {
 protected:
  using Bits = std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t>;
  static constexpr Bits n = 30'000;  // Enough for several host threads.

  static Bits bitsOf(T value) { return std::bit_cast<Bits>(value); }

  /// Subnormals of 3 units each. With `hidden`, every third term is a large number, and those cancel.
  static std::vector<T> terms(bool hidden) {
    std::vector<T> values(n, std::bit_cast<T>(Bits{3}));
    for (std::size_t i = 0; hidden && i < n / 2; i += 3) {
      values[i] = static_cast<T>(1e30) / static_cast<T>(i + 1);
      values[i + n / 2] = -values[i];
    }
    return values;
  }

  void SetUp() override {
    if (!flushesSubnormals()) GTEST_SKIP() << "linking with -ffast-math changes nothing on this platform";
  }
  void TearDown() override {
    EXPECT_TRUE(IsSkipped() || flushesSubnormals()) << "the program's own mode was not restored";
  }

  Tuner tuner{{.resourcePath = "", .shuffle = 1}};
  Queue queue{tuner};
  Array<T> plain{tuner.backend(), terms(false)}, hidden{tuner.backend(), terms(true)};
};

using FastMathTypes = testing::Types<double, float>;
TYPED_TEST_SUITE(FastMath, FastMathTypes);

using FastMathDouble = FastMath<double>;

TEST_F(FastMathDouble, ExactSumIsRight) {
  for (const bool oneByOne : {true, false}) EXPECT_EQ(bitsOf(user::exactSum(terms(true), oneByOne)), 2 * n);
}

TYPED_TEST(FastMath, TheLibrarysKernelsKeepSubnormals) {
  EXPECT_EQ(this->bitsOf(user::librarySum(this->queue, this->hidden, Determinism::exact)), 2 * this->n);
  EXPECT_EQ(this->bitsOf(user::librarySum(this->queue, this->plain, Determinism::replay)), 3 * this->n);

  Array<TypeParam> twos(this->tuner.backend(), std::vector<TypeParam>(this->n, 2));
  EXPECT_EQ(this->bitsOf(dot(this->queue, this->n, this->plain.data(), twos.data())), 6 * this->n);
  multiply(this->queue, this->n, this->plain.data(), twos.data(), twos.data());
  for (const TypeParam product : twos.download()) ASSERT_EQ(this->bitsOf(product), 6U);
}

#if REPROTUNE_HAS_CUDA
TYPED_TEST(FastMath, AUsersFunctorGivesRightSums) {
  EXPECT_EQ(this->bitsOf(user::functorSum(this->queue, this->hidden, Determinism::exact)), 2 * this->n);
  EXPECT_EQ(this->bitsOf(user::functorSum(this->queue, this->plain, Determinism::exact)), 3 * this->n);
  EXPECT_EQ(this->bitsOf(user::functorSum(this->queue, this->plain, Determinism::replay)), 3 * this->n);
}

TYPED_TEST(FastMath, AUsersKernelGivesRightBlockSums) {
  if (this->queue.onHost()) GTEST_SKIP() << "needs a GPU";
  EXPECT_EQ(this->bitsOf(user::blockSum(this->queue, this->hidden)), 2 * this->n);
}
#endif

}  // namespace
}  // namespace reprotune::test
