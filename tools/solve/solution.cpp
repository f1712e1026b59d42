#include "solve/solution.hpp"

#include "solve/market/writer.hpp"

namespace reprotune::solve {

krylov::Result Solution::result() const {
  krylov::Result worst = columns.front().result;
  for (const Column& column : columns) {
    if (worst.converged() && (!column.result.converged() || column.result.residual > worst.residual)) {
      worst = column.result;
    }
  }
  worst.iterations = columns.back().result.iterations;
  return worst;
}

Digest digestOf(const Solution& solution, const Partition& partition, const tools::Ranks& ranks) {
  Digest digest;
  std::uint64_t first = partition.rowsOf(ranks.rank()).first;
  for (const Column& column : solution.columns) {
    digest.add<double>(column.values, first);
    first += partition.order();
  }
  digest.value = static_cast<std::uint64_t>(ranks.sum(static_cast<std::int64_t>(digest.value)));
  return digest;
}

void writeSolution(const std::string& file, const Solution& solution, const Partition& partition, tools::Ranks& ranks) {
  if (!ranks.isRoot()) {
    for (const Column& column : solution.columns) ranks.send<double>(0, column.values);
    return;
  }
  ArrayWriter writer(file, partition.order(), solution.columns.size());
  std::vector<double> received;
  for (const Column& column : solution.columns) {
    writer.append(column.values);
    for (int rank = 1; rank < ranks.size(); ++rank) {
      received.resize(partition.rowsOf(rank).size());
      ranks.receive<double>(rank, received);
      writer.append(received);
    }
  }
  writer.commit();
}

}  // namespace reprotune::solve
