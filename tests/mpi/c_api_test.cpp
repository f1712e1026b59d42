#include <mpi.h>

#include <reprotune/reprotune.h>

#include "support/support.hpp"

namespace reprotune::test {
namespace {

TEST(CApiOnRanks, AllLaunchWithOneDecision) {
  const reprotune_options options{"", "host"};
  reprotune_tuner* tuner = nullptr;
  ASSERT_EQ(reprotune_create_mpi(&options, MPI_COMM_WORLD, &tuner), REPROTUNE_OK) << reprotune_last_error();

  reprotune_kernel kernel{};
  kernel.name = "from C";
  kernel.extent[0] = 1000;
  const auto noteBlock = [](const reprotune_param* param, void* block) {
    *static_cast<unsigned*>(block) = param->block.x;
    return REPROTUNE_OK;
  };
  unsigned own = 0, largest = 0;
  EXPECT_EQ(reprotune_launch(tuner, &kernel, noteBlock, &own), REPROTUNE_OK);
  MPI_Allreduce(&own, &largest, 1, MPI_UNSIGNED, MPI_MAX, MPI_COMM_WORLD);
  EXPECT_NE(own, 0U);
  EXPECT_EQ(own, largest);

  EXPECT_EQ(reprotune_finalize(tuner), REPROTUNE_OK);
  reprotune_destroy(tuner);
}

}  // namespace
}  // namespace reprotune::test
