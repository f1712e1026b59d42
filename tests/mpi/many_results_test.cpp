#include <limits>

#include <reprotune/extremum.hpp>
#include <reprotune/mpi.hpp>
#include <reprotune/segmented_sum.hpp>

#include "kernels/fixture.hpp"

namespace reprotune::test {
namespace {

TEST(OverRanks, ExtremaHaveGlobalIndicesWhereverTheCutsFall) {
  const MpiCommunicator ranks(MPI_COMM_WORLD);
  Machine machine;
  std::vector<float> all{0.0F, 7, -0.0F, 7, -0.0F, 3};
  for (const int each : {2, 3, 6}) {  // The later ranks are empty, and the last takes what is left.
    const int first = std::min(ranks.rank() * each, 6);
    const int n = ranks.rank() + 1 == ranks.size() ? 6 - first : std::min(each, 6 - first);
    Array<float> x = machine.upload(all);
    const auto least = minimum(machine.queue, n, x.data() + first, {.over = &ranks}, first);
    EXPECT_EQ(hex(least.value), "-0x0p+0");
    EXPECT_EQ(least.index, 2);
    EXPECT_EQ(maximum(machine.queue, n, x.data() + first, {.over = &ranks}, first).index, 1);

    x.upload(std::vector<float>{1, 2, 3, 4, std::numeric_limits<float>::quiet_NaN()});
    Array<Extremum<float>> result(machine.tuner.backend(), 1);
    extremumInto(machine.queue, Extreme::greatest, n, x.data() + first, result.data(), {.over = &ranks}, first);
    EXPECT_EQ(result.download()[0].index, 4);
  }
  EXPECT_EQ(minimum<float>(machine.queue, 0, nullptr, {.over = &ranks}).index, -1);
}

TEST(OverRanks, BatchedSumsAreRoundedOnlyAfterTheRanksMeet) {
  const MpiCommunicator ranks(MPI_COMM_WORLD);
  Machine machine;
  const float large = ranks.rank() == 0 ? 0x1p40F * static_cast<float>(1 - ranks.size()) : 0x1p40F;
  const Array<float> x = machine.upload<float>({large, 1, 2, -large});
  Array<float> sums(machine.tuner.backend(), 2);
  batchedSum(machine.queue, 2, 2, 2, x.data(), sums.data(), {.over = &ranks});
  EXPECT_THAT(sums.download(), testing::ElementsAre(ranks.size(), 2 * ranks.size()));
}

}  // namespace
}  // namespace reprotune::test
