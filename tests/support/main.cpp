#include <cstdio>

#include "support/support.hpp"

int main(int argc, char** argv) {
  testing::InitGoogleMock(&argc, argv);
  if (!reprotune::test::prepareEnvironment()) {
    std::puts("skipped: no GPU");
    return reprotune::test::skipStatus;
  }
  return RUN_ALL_TESTS();
}
