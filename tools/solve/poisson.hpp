#pragma once

#include "solve/host_matrix.hpp"
#include "solve/partition.hpp"

namespace reprotune::solve {

/// The longest side whose cube is an `Index`.
constexpr Index mostPoissonSide = 1290;

/// Rows of the 7-point Laplacian on side^3 points, with zeros beyond the faces: 6 on the diagonal, and -1 for each
/// neighbour. The point (x, y, z) is row x + side (y + side z).
HostMatrix poissonRows(Index side, RowRange rows);

}  // namespace reprotune::solve
