#pragma once

#include <vector>

#include "solve/host_matrix.hpp"

namespace reprotune::solve {

/// The rows [first, last).
struct RowRange {
  Index first = 0;
  Index last = 0;

  Index size() const { return last - first; }
  bool contains(Index row) const { return first <= row && row < last; }
};

/// Cuts rows into consecutive blocks, and gives each rank consecutive whole blocks, or none.
class Partition {
 public:
  /// A block for each rank, all of about one size.
  static Partition even(Index order, int ranks);
  /// Blocks whose sizes differ by up to a factor of two, and do not depend on the number of ranks.
  static Partition unequalBlocks(Index order, int blocks, int ranks);

  Index order() const { return blockStarts_.back(); }
  RowRange rowsOf(int rank) const { return {blockStarts_[firstBlock(rank)], blockStarts_[firstBlock(rank + 1)]}; }
  /// Leaves out empty blocks.
  std::vector<RowRange> blocksOf(int rank) const;

 private:
  Partition(Index order, const std::vector<int>& weights, int ranks);
  std::size_t firstBlock(int rank) const { return (blockStarts_.size() - 1) * rank / ranks_; }

  std::vector<Index> blockStarts_{0};
  int ranks_;
};

}  // namespace reprotune::solve
