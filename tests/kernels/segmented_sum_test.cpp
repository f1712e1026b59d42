#include <reprotune/segmented_sum.hpp>

#include <numeric>

#include <reprotune/reduce.hpp>

#include "kernels/fixture.hpp"
#include "kernels/hard_sums.hpp"

namespace reprotune::test {
namespace {

/// Checks every kind of destination against each segment's exact sum.
template <class T>
void expectExactSegments(Machine& machine, const std::vector<T>& x, const std::vector<std::int64_t>& offsets) {
  const std::size_t count = offsets.size() - 1;
  const Array<T> terms = machine.upload(x);
  const Array<std::int64_t> starts = machine.upload(offsets);
  Array<double> onDevice(machine.tuner.backend(), count);
  Array<float> floatsOnDevice(machine.tuner.backend(), count);
  std::vector<ExactSum> sums(count);
  for (const Destination to : {Destination(onDevice.data()), {floatsOnDevice.data()}, {sums.data()}}) {
    segmentedSum(machine.queue, count, starts.data(), x.size(), terms.data(), to);
  }
  const std::vector<double> doubles = onDevice.download();
  const std::vector<float> floats = floatsOnDevice.download();
  for (std::size_t s = 0; s < count; ++s) {
    const std::vector<T> own(x.begin() + offsets[s], x.begin() + offsets[s + 1]);
    const auto expected = referenceSum<double>(own);
    ASSERT_EQ(hex(doubles[s]), hex(expected)) << "segment " << s << " of length " << own.size();
    ASSERT_EQ(hex(sums[s].value()), hex(expected)) << "segment " << s;
    ASSERT_EQ(hex(floats[s]), hex(referenceSum<float>(own))) << "segment " << s;
  }
}

template <class T>
class Segmented : public testing::Test {};
TYPED_TEST_SUITE(Segmented, StorageTypes);

TYPED_TEST(Segmented, SumsAreExactForAnyMixtureOfLengths) {
  std::vector<std::int64_t> offsets{3, 0, 1, 128, 129, 8192, 8193, 0, 30011, 597, 4097};
  for (int s = 0; s < 300; ++s) offsets.push_back(s * 7 % 41);
  std::partial_sum(offsets.begin(), offsets.end(), offsets.begin());
  for (std::uint64_t seed = 0; seed < 3; ++seed) {
    Machine machine(Machine::shuffled(seed));
    const int binades = seed == 2 && !std::is_same_v<TypeParam, Half> ? 130 : 30;
    expectExactSegments(machine, randomValues<TypeParam>(offsets.back() + 5, seed, 10 - binades, binades), offsets);
  }
}

TYPED_TEST(Segmented, OneSumAloneAndInABatchHaveTheSameBits) {
  using T = TypeParam;
  constexpr std::size_t count = 5;
  for (const std::size_t length : awkwardSizes) {
    Machine machine(Machine::shuffled(length, length % 4 == 1 ? Determinism::replay : Determinism::exact));
    const std::size_t stride = length + 3;
    const Array<T> x = machine.upload(randomValues<T>(count * stride, length, -20, 30));
    Array<Arithmetic<T>> batch(machine.tuner.backend(), count);
    batchedSum(machine.queue, count, length, stride, x.data(), batch.data());
    for (std::size_t s = 0; s < count; ++s) {
      EXPECT_EQ(hex(batch.download()[s]), hex(sum(machine.queue, length, x.data() + s * stride, {Determinism::exact})))
          << "length " << length;
    }
  }
}

TEST(SegmentedSum, RoundsHardSumsOnce) {
  std::vector<double> x;
  std::vector<std::int64_t> offsets{0};
  const auto add = [&](const std::vector<double>& terms) {
    x.insert(x.end(), terms.begin(), terms.end());
    offsets.push_back(static_cast<std::int64_t>(x.size()));
  };
  for (const HardSum& hard : constructedSums()) add(hard.terms);
  for (const HardSum& hard : publishedSums()) add(hard.terms);
  for (std::uint64_t seed = 0; seed < 24; ++seed) add(troublesomeTerms(seed, false));
  add({1, 0x1p-24, 0x1p-70});
  add({1, 0x1p-23, 0x1p-24, -0x1p-70});
  for (std::uint64_t seed = 0; seed < 3; ++seed) {
    Machine machine(Machine::shuffled(seed));
    expectExactSegments(machine, x, offsets);
  }
}

TEST(SegmentedSum, GivesNanForBadOffsetsAndLeavesTheOthersRight) {
  Machine machine;
  const Array<float> x = machine.upload<float>({1, 2, 3, 4});
  const Array<std::int32_t> offsets = machine.upload<std::int32_t>({-1, 0, 3, 1, 4, 5});
  Array<float> sums(machine.tuner.backend(), 5);
  segmentedSum(machine.queue, 5, offsets.data(), 4, x.data(), sums.data());
  using testing::IsNan;
  EXPECT_THAT(sums.download(), testing::ElementsAre(IsNan(), 6, IsNan(), 9, IsNan()));
}

TEST(SegmentedSum, SurvivesMoreLongSegmentsThanSortedOffsetsCouldGive) {
  Machine machine({.enableTuning = false});
  constexpr std::int32_t n = 8200;
  std::vector<std::int32_t> offsets(1601);
  for (std::size_t s = 1; s < offsets.size(); s += 2) offsets[s] = n;
  const Array<double> x = machine.upload(std::vector<double>(n, 1));
  Array<double> onDevice(machine.tuner.backend(), 1600);
  const Array<std::int32_t> starts = machine.upload(offsets);
  segmentedSum(machine.queue, 1600, starts.data(), n, x.data(), onDevice.data());
  const std::vector<double> sums = onDevice.download();
  for (std::size_t s = 0; s < sums.size(); ++s) ASSERT_EQ(hex(sums[s]), s % 2 == 0 ? hex(1.0 * n) : "nan") << s;
}

}  // namespace
}  // namespace reprotune::test
