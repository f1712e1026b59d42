#pragma once

namespace reprotune::detail {

/// Throws unless an MPI call succeeded. It matters where the application has set `MPI_ERRORS_RETURN`.
void checkMpi(int status, const char* call);

/// Whether the process is between `MPI_Init` and `MPI_Finalize`.
bool mpiIsActive();
/// Throws unless it is, since MPI itself would abort.
void requireMpi();

}  // namespace reprotune::detail
