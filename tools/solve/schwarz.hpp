#pragma once

#include <deque>
#include <vector>

#include "solve/sparse_system.hpp"

namespace reprotune::solve {

/// The additive Schwarz preconditioner: a rough solve on each diagonal block, with its rows divided by their diagonal
/// entries. Nothing here communicates, and a block's result does not depend on which rank has it.
class Schwarz {
 public:
  /// `blocks` cover the matrix's rows.
  Schwarz(Queue& queue, const HostMatrix& matrix, const std::vector<RowRange>& blocks);

  void operator()(const Array<double>& r, Array<double>& z);

 private:
  Queue& queue_;
  tools::Ranks alone_;
  std::deque<SparseSystem> blocks_;
  Array<double> rowScales_;
  Array<double> residual_, solution_, work_;  // Of one block at a time.
};

}  // namespace reprotune::solve
