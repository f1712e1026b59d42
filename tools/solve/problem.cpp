#include "solve/problem.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "solve/definiteness.hpp"
#include "solve/market/reader.hpp"
#include "solve/poisson.hpp"

namespace reprotune::solve {
namespace {

/// This rank's part of rank 0's `whole`. `partOf(rank)` gives a part's first and last positions.
template <class T, class PartOf>
std::vector<T> scatter(const std::vector<T>& whole, std::size_t count, PartOf partOf, tools::Ranks& ranks) {
  std::vector<T> mine(count);
  if (!ranks.isRoot()) {
    ranks.receive<T>(0, mine);
    return mine;
  }
  for (int rank = 1; rank < ranks.size(); ++rank) {
    const auto [first, last] = partOf(rank);
    ranks.send<T>(rank, {whole.begin() + first, whole.begin() + last});
  }
  std::copy_n(whole.begin(), count, mine.begin());
  return mine;
}

HostMatrix scatterRows(const HostMatrix& whole, Index order, const Partition& partition, tools::Ranks& ranks) {
  const RowRange rows = partition.rowsOf(ranks.rank());
  const auto startsOf = [&](int rank) {
    return std::pair(partition.rowsOf(rank).first, partition.rowsOf(rank).last + std::int64_t{1});
  };
  const auto entriesOf = [&](int rank) {
    return std::pair(whole.rowStarts[partition.rowsOf(rank).first], whole.rowStarts[partition.rowsOf(rank).last]);
  };
  std::vector<std::int64_t> starts = scatter(whole.rowStarts, rows.size() + std::size_t{1}, startsOf, ranks);
  const std::int64_t firstEntry = starts.front();
  for (std::int64_t& start : starts) start -= firstEntry;
  const auto entries = static_cast<std::size_t>(starts.back());
  return {order, rows.first, std::move(starts), scatter(whole.columns, entries, entriesOf, ranks),
          scatter(whole.values, entries, entriesOf, ranks)};
}

std::vector<double> loadRhs(const Request& request, const Problem& problem, tools::Ranks& ranks) {
  const RowRange rows = problem.partition.rowsOf(ranks.rank());
  if (!request.rhsIsFile()) {
    std::vector<double> rhs(rows.size(), request.rhs == "ones" ? 1 : 0);
    if (rows.contains(0)) rhs[0] = 1;
    return rhs;
  }
  std::vector<double> whole;
  ranks.onRoot([&] {
    std::ifstream in = openInput(request.rhs);
    whole = readVector(in, request.rhs, problem.matrix.order);
  });
  const auto rowsOf = [&](int rank) { return problem.partition.rowsOf(rank); };
  return scatter(whole, rows.size(), rowsOf, ranks);
}

/// The exponent midway between the smallest row and the largest, or 0 if that is near enough.
int matrixExponent(const Problem& problem, const tools::Ranks& ranks) {
  constexpr int harmless = 32;
  const HostMatrix& matrix = problem.matrix;
  double high = largestMagnitude(problem.shifts);
  double low = std::numeric_limits<double>::max();
  for (Index row = 0; row < matrix.rows(); ++row) {
    const double size = largestMagnitude(
        {matrix.values.begin() + matrix.rowStarts[row], matrix.values.begin() + matrix.rowStarts[row + 1]});
    high = std::max(high, size);
    if (size > 0) low = std::min(low, size);
  }
  high = ranks.max(high);
  low = std::min(high, -ranks.max(-low));
  const int exponent = high > 0 ? (std::ilogb(low) + std::ilogb(high)) / 2 : 0;
  return std::abs(exponent) > harmless ? exponent : 0;
}

}  // namespace

Problem loadProblem(const Request& request, tools::Ranks& ranks) {
  const Index side = request.poissonSide;
  HostMatrix whole;
  std::string objection;
  ranks.onRoot([&] {
    if (side > 0) return;
    std::ifstream in = openInput(request.matrixFile);
    whole = readMatrix(in, request.matrixFile);
    if (request.isGcr()) return;
    const auto least = std::min_element(request.shifts.begin(), request.shifts.end());
    objection = evidenceAgainstDefiniteness(whole, least != request.shifts.end() ? *least : 0);
  });
  const auto order = side > 0 ? side * side * side : static_cast<Index>(ranks.sum(whole.order));

  Problem problem{.partition = request.isGcr() ? Partition::unequalBlocks(order, request.blocks, ranks.size())
                                               : Partition::even(order, ranks.size()),
                  .shifts = request.shifts,
                  .objection = ranks.firstText(objection)};
  problem.matrix = side > 0 ? poissonRows(side, problem.partition.rowsOf(ranks.rank()))
                            : scatterRows(whole, order, problem.partition, ranks);
  problem.rhs = loadRhs(request, problem, ranks);
  return problem;
}

int normalize(Problem& problem, const tools::Ranks& ranks) {
  const int ofMatrix = matrixExponent(problem, ranks);
  const double largest = ranks.max(largestMagnitude(problem.rhs));
  const int ofRhs = largest > 0 ? std::ilogb(largest) : 0;
  scaleByPowerOfTwo(problem.matrix.values, -ofMatrix);
  scaleByPowerOfTwo(problem.shifts, -ofMatrix);
  scaleByPowerOfTwo(problem.rhs, -ofRhs);
  return ofRhs - ofMatrix;
}

double largestMagnitude(std::span<const double> values) {
  double largest = 0;
  for (const double value : values) largest = std::max(largest, std::abs(value));
  return largest;
}

void scaleByPowerOfTwo(std::span<double> values, int exponent) {
  if (exponent == 0) return;
  for (double& value : values) value = std::ldexp(value, exponent);
}

}  // namespace reprotune::solve
