#pragma once

#include <string>

#include "solve/host_matrix.hpp"

namespace reprotune::solve {

/// What single entries show against A + shift being symmetric positive definite, for a whole matrix A. It is empty if
/// they show nothing; the solver may still find a direction of negative curvature.
std::string evidenceAgainstDefiniteness(const HostMatrix& matrix, double shift);

}  // namespace reprotune::solve
