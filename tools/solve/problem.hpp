#pragma once

#include <span>
#include <string>
#include <vector>

#include "common/ranks.hpp"
#include "solve/host_matrix.hpp"
#include "solve/partition.hpp"
#include "solve/request.hpp"

namespace reprotune::solve {

/// One rank's rows of (A + shift) x = b.
struct Problem {
  Partition partition;
  HostMatrix matrix{};
  std::vector<double> rhs{};
  std::vector<double> shifts{};
  /// Why the chosen solver cannot take this matrix, if that is plain already. All ranks have it.
  std::string objection{};
};

/// A collective. Rank 0 alone reads files, so they may be pipes, or on its node only.
Problem loadProblem(const Request& request, tools::Ranks& ranks);

/// A collective. Scales a problem by powers of two, which rounds nothing, so that squares of its numbers neither
/// overflow nor vanish. Returns the power of two that turns its solution into the original's.
int normalize(Problem& problem, const tools::Ranks& ranks);

double largestMagnitude(std::span<const double> values);
void scaleByPowerOfTwo(std::span<double> values, int exponent);

}  // namespace reprotune::solve
