#include "solve/partition.hpp"

#include <array>
#include <numeric>

namespace reprotune::solve {

Partition::Partition(Index order, const std::vector<int>& weights, int ranks) : ranks_(ranks) {
  const std::int64_t total = std::accumulate(weights.begin(), weights.end(), std::int64_t{0});
  std::int64_t sum = 0;
  for (const int weight : weights) {
    sum += weight;
    blockStarts_.push_back(static_cast<Index>(order * sum / total));
  }
}

Partition Partition::even(Index order, int ranks) { return {order, std::vector(ranks, 1), ranks}; }

Partition Partition::unequalBlocks(Index order, int blocks, int ranks) {
  // Neighbours add up to the same, which balances the ranks. Each size is tuned apart, so there are few.
  constexpr std::array cycle{8, 15, 9, 14, 10, 13, 11, 12};
  std::vector<int> weights(blocks);
  for (std::size_t block = 0; block < weights.size(); ++block) weights[block] = cycle[block % cycle.size()];
  return {order, weights, ranks};
}

std::vector<RowRange> Partition::blocksOf(int rank) const {
  std::vector<RowRange> blocks;
  for (std::size_t block = firstBlock(rank); block < firstBlock(rank + 1); ++block) {
    const RowRange rows{blockStarts_[block], blockStarts_[block + 1]};
    if (rows.size() > 0) blocks.push_back(rows);
  }
  return blocks;
}

}  // namespace reprotune::solve
