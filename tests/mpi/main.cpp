// Runs every test on all ranks. REPROTUNE_TEST_THREADS=single asks for plain MPI_Init's thread level.

#include <cstdio>
#include <cstdlib>
#include <string_view>

#include <mpi.h>

#include "support/support.hpp"

namespace {

/// Ranks other than 0 print their failures and nothing else.
class FailurePrinter : public testing::EmptyTestEventListener {
 public:
  explicit FailurePrinter(int rank) : rank_(rank) {}

  void OnTestPartResult(const testing::TestPartResult& result) override {
    if (!result.failed()) return;
    const char* file = result.file_name() == nullptr ? "?" : result.file_name();
    std::fprintf(stderr, "%s:%d: Failure on rank %d\n%s\n", file, result.line_number(), rank_, result.message());
  }

 private:
  int rank_;
};

/// A rank that leaves a test early, by an assertion or an exception, would leave the others in a collective for ever.
class AbortOnFatalFailure : public testing::EmptyTestEventListener {
  void OnTestPartResult(const testing::TestPartResult& result) override {
    if (!result.fatally_failed()) return;
    std::fflush(nullptr);
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
};

int largestOverRanks(int value) {
  MPI_Allreduce(MPI_IN_PLACE, &value, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
  return value;
}

int runTests() {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  if (largestOverRanks(reprotune::test::prepareEnvironment() ? 0 : 1) != 0) {
    if (rank == 0) std::puts("skipped: no GPU");
    return reprotune::test::skipStatus;
  }
  testing::TestEventListeners& listeners = testing::UnitTest::GetInstance()->listeners();
  if (rank != 0) {
    delete listeners.Release(listeners.default_result_printer());
    listeners.Append(new FailurePrinter(rank));
  }
  listeners.Append(new AbortOnFatalFailure);
  return largestOverRanks(RUN_ALL_TESTS());
}

}  // namespace

int main(int argc, char** argv) {
  const char* threads = std::getenv("REPROTUNE_TEST_THREADS");
  const bool single = threads != nullptr && std::string_view(threads) == "single";
  int provided = 0;
  MPI_Init_thread(&argc, &argv, single ? MPI_THREAD_SINGLE : MPI_THREAD_MULTIPLE, &provided);
  testing::InitGoogleMock(&argc, argv);
  const int status = runTests();
  MPI_Finalize();
  return status;
}
