#include <reprotune/mpi.hpp>

#include "tune/agree/ranks.hpp"

namespace reprotune::test {

std::vector<JobShape> jobShapes() {
  const MpiCommunicator world(MPI_COMM_WORLD);
  if (world.allowsThreads()) return {{Transport::service, world.size()}};
  return {{Transport::directory, world.size()}, {Transport::isolated, world.size()}};
}

void runRanks(const JobShape& /*shape*/, const std::function<void(const Communicator&)>& body) {
  body(MpiCommunicator(MPI_COMM_WORLD));
}

std::unique_ptr<Communicator> split(const Communicator& ranks, int colour) {
  MPI_Comm part = MPI_COMM_NULL;
  MPI_Comm_split(dynamic_cast<const MpiCommunicator&>(ranks).handle(), colour, ranks.rank(), &part);
  std::unique_ptr<Communicator> owner = MpiCommunicator(part).duplicate();
  MPI_Comm_free(&part);
  return owner;
}

}  // namespace reprotune::test
