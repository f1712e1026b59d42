#include "solve/halo_plan.hpp"

#include <algorithm>

namespace reprotune::solve {
namespace {

std::vector<Index> findGhosts(const HostMatrix& matrix, RowRange owned) {
  std::vector<Index> ghosts;
  for (const Index column : matrix.columns) {
    if (!owned.contains(column)) ghosts.push_back(column);
  }
  std::sort(ghosts.begin(), ghosts.end());
  ghosts.erase(std::unique(ghosts.begin(), ghosts.end()), ghosts.end());
  return ghosts;
}

std::size_t countBelow(const std::vector<Index>& ghosts, Index row) {
  return std::lower_bound(ghosts.begin(), ghosts.end(), row) - ghosts.begin();
}

/// Returns the interior.
RowRange renumberColumns(HostMatrix& matrix, RowRange owned, const std::vector<Index>& ghosts) {
  RowRange longest;
  Index runStart = 0;
  for (Index row = 0; row < owned.size(); ++row) {
    for (std::int64_t k = matrix.rowStarts[row]; k < matrix.rowStarts[row + 1]; ++k) {
      Index& column = matrix.columns[k];
      if (owned.contains(column)) {
        column -= owned.first;
      } else {
        column = owned.size() + static_cast<Index>(countBelow(ghosts, column));
        runStart = row + 1;
      }
    }
    if (row + 1 - runStart > longest.size()) longest = {runStart, row + 1};
  }
  return longest;
}

/// Tells each rank how many of its rows this one wants, and returns how many each wants from here.
std::vector<std::size_t> tradeCounts(const std::vector<HaloPlan::Message>& receives, tools::Ranks& ranks) {
  std::vector<std::size_t> wantedHere(ranks.size());
  std::vector<std::size_t> wantedThere(ranks.size());
  for (const HaloPlan::Message& message : receives) wantedHere[message.peer] = message.count;
  for (int peer = 0; peer < ranks.size(); ++peer) {
    if (peer == ranks.rank()) continue;
    ranks.startReceive(peer, std::as_writable_bytes(std::span(&wantedThere[peer], 1)));
    ranks.startSend(peer, std::as_bytes(std::span(&wantedHere[peer], 1)));
  }
  ranks.wait();
  return wantedThere;
}

}  // namespace

HaloPlan planHalo(HostMatrix& matrix, const Partition& partition, tools::Ranks& ranks) {
  HaloPlan plan;
  if (ranks.size() == 1) return plan;
  const RowRange owned = partition.rowsOf(ranks.rank());
  const std::vector<Index> ghosts = findGhosts(matrix, owned);
  plan.ghosts = ghosts.size();
  plan.interior = renumberColumns(matrix, owned, ghosts);

  for (int peer = 0; peer < ranks.size(); ++peer) {
    const std::size_t first = countBelow(ghosts, partition.rowsOf(peer).first);
    const std::size_t count = countBelow(ghosts, partition.rowsOf(peer).last) - first;
    if (count > 0) plan.receives.push_back({peer, first, count});
  }
  const std::vector<std::size_t> wanted = tradeCounts(plan.receives, ranks);
  std::size_t outgoing = 0;
  for (int peer = 0; peer < ranks.size(); ++peer) {
    if (wanted[peer] > 0) plan.sends.push_back({peer, outgoing, wanted[peer]});
    outgoing += wanted[peer];
  }

  // Each request for rows travels against the message that will answer it.
  plan.outgoingRows.resize(outgoing);
  for (const auto& [peer, first, count] : plan.sends) {
    ranks.startReceive(peer, std::as_writable_bytes(std::span(plan.outgoingRows).subspan(first, count)));
  }
  for (const auto& [peer, first, count] : plan.receives) {
    ranks.startSend(peer, std::as_bytes(std::span(ghosts).subspan(first, count)));
  }
  ranks.wait();
  for (Index& row : plan.outgoingRows) row -= owned.first;
  return plan;
}

}  // namespace reprotune::solve
