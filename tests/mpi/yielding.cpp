// MPICH waits by spinning, so with more ranks than cores each collective costs whole time slices. Through MPI's
// profiling interface, the tests' collectives give the core up while they wait, as Open MPI's do when asked.

#include <chrono>
#include <thread>

#include <mpi.h>

#ifdef MPICH

namespace {

template <class Start, class... Arguments>
int yielding(Start start, Arguments... arguments) {
  MPI_Request request = MPI_REQUEST_NULL;
  int status = start(arguments..., &request);
  for (int done = 0, polls = 1; status == MPI_SUCCESS && done == 0; ++polls) {
    if (polls % 4 == 0) std::this_thread::sleep_for(std::chrono::microseconds(1));
    status = PMPI_Test(&request, &done, MPI_STATUS_IGNORE);
  }
  return status;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
int MPI_Allreduce(const void* from, void* to, int count, MPI_Datatype type, MPI_Op operation, MPI_Comm ranks) {
  return yielding(PMPI_Iallreduce, from, to, count, type, operation, ranks);
}

int MPI_Bcast(void* data, int count, MPI_Datatype type, int root, MPI_Comm ranks) {
  return yielding(PMPI_Ibcast, data, count, type, root, ranks);
}

int MPI_Allgather(const void* from, int count, MPI_Datatype type, void* to, int toCount, MPI_Datatype toType,
                  MPI_Comm ranks) {
  return yielding(PMPI_Iallgather, from, count, type, to, toCount, toType, ranks);
}

int MPI_Allgatherv(const void* from, int count, MPI_Datatype type, void* to, const int* counts, const int* offsets,
                   MPI_Datatype toType, MPI_Comm ranks) {
  return yielding(PMPI_Iallgatherv, from, count, type, to, counts, offsets, toType, ranks);
}

int MPI_Comm_dup(MPI_Comm ranks, MPI_Comm* copy) { return yielding(PMPI_Comm_idup, ranks, copy); }
// NOLINTEND(readability-identifier-naming)

#endif
