#include <reprotune/mpi.hpp>

#include "tune/c_api/handle.hpp"

extern "C" reprotune_status reprotune_create_mpi(const reprotune_options* options, MPI_Comm ranks,
                                                 reprotune_tuner** tuner) {
  const reprotune::MpiCommunicator view(ranks);
  return reprotune::detail::createHandle(options, &view, tuner);
}
