#include <reprotune/extremum.hpp>

#include <algorithm>
#include <limits>

#include "kernels/fixture.hpp"

namespace reprotune::test {
namespace {

template <class Float>
std::string describe(const Extremum<Float>& found) {
  return hex(found.value) + " at " + std::to_string(found.index);
}

template <class T>
class Extremes : public testing::Test {};
TYPED_TEST_SUITE(Extremes, StorageTypes);

TYPED_TEST(Extremes, AreTheFirstOfTheirEquals) {
  using T = TypeParam;
  using Found = Extremum<Arithmetic<T>>;
  static_assert(std::is_same_v<decltype(minimum(std::declval<Queue&>(), 0, std::declval<T*>())), Found>);
  for (const std::size_t n : awkwardSizes) {
    if (n == 0) continue;
    Machine machine(Machine::shuffled(n));
    std::vector<T> values = randomValues<T>(n + 1, n);
    std::copy_n(values.begin() + 1, n / 2, values.end() - n / 2);
    const Array<T> x = machine.upload(values);
    const auto first = values.begin() + 1;
    const auto less = [](T a, T b) { return widen(a) < widen(b); };
    const auto least = std::min_element(first, values.end(), less), most = std::max_element(first, values.end(), less);
    EXPECT_EQ(describe(minimum(machine.queue, n, x.data() + 1)), describe(Found{widen(*least), least - first}));

    constexpr std::int64_t offset = std::int64_t{5} << 32;
    Array<Found> result(machine.tuner.backend(), 1);
    extremumInto(machine.queue, Extreme::greatest, n, x.data() + 1, result.data(), {}, offset);
    EXPECT_EQ(describe(result.download()[0]), describe(Found{widen(*most), offset + (most - first)}));
  }
}

TYPED_TEST(Extremes, DefineNanZerosInfinitiesAndNothing) {
  using T = TypeParam;
  constexpr float inf = std::numeric_limits<float>::infinity(), nan = std::numeric_limits<float>::quiet_NaN();
  Machine machine;
  const auto both = [&](const std::vector<float>& numbers) {
    std::vector<T> values(numbers.size());
    std::transform(numbers.begin(), numbers.end(), values.begin(), narrow<T>);
    const Array<T> x = machine.upload(values);
    return describe(minimum(machine.queue, x.size(), x.data())) + ", " +
           describe(maximum(machine.queue, x.size(), x.data()));
  };
  EXPECT_EQ(both({}), "inf at -1, -inf at -1");
  EXPECT_EQ(both({inf, inf}), "inf at 0, inf at 0");
  EXPECT_EQ(both({-inf, -inf}), "-inf at 0, -inf at 0");
  EXPECT_EQ(both({0.0F, -0.0F, 0.0F, -0.0F}), "-0x0p+0 at 1, 0x0p+0 at 0");
  EXPECT_EQ(both({-0.0F, 0.0F}), "-0x0p+0 at 0, 0x0p+0 at 1");
  EXPECT_EQ(both({inf, -inf, -nan, nan}), "nan at 2, nan at 2");
}

}  // namespace
}  // namespace reprotune::test
