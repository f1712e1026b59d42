#include "solve/schwarz.hpp"

#include <algorithm>

#include <reprotune/blas.hpp>

#include "krylov/minimal_residual.hpp"

namespace reprotune::solve {
namespace {

constexpr int stepsEachBlock = 4;

HostMatrix scaledBlock(const HostMatrix& matrix, RowRange rows, const std::vector<double>& rowScales) {
  HostMatrix block;
  block.order = rows.size();
  for (Index row = rows.first - matrix.firstRow; row < rows.last - matrix.firstRow; ++row) {
    for (std::int64_t k = matrix.rowStarts[row]; k < matrix.rowStarts[row + 1]; ++k) {
      if (!rows.contains(matrix.columns[k])) continue;
      block.columns.push_back(matrix.columns[k] - rows.first);
      block.values.push_back(rowScales[row] * matrix.values[k]);
    }
    block.rowStarts.push_back(static_cast<std::int64_t>(block.columns.size()));
  }
  return block;
}

}  // namespace

Schwarz::Schwarz(Queue& queue, const HostMatrix& matrix, const std::vector<RowRange>& blocks) : queue_(queue) {
  std::vector<double> rowScales = matrix.diagonal();
  for (double& value : rowScales) value = value != 0 ? 1 / value : 1;
  rowScales_ = {queue.backend(), rowScales};
  std::size_t longest = 0;
  for (const RowRange& rows : blocks) {
    blocks_.emplace_back(queue, alone_, Partition::even(rows.size(), 1), scaledBlock(matrix, rows, rowScales));
    longest = std::max<std::size_t>(longest, rows.size());
  }
  for (Array<double>* vector : {&residual_, &solution_, &work_}) *vector = {queue.backend(), longest};
}

void Schwarz::operator()(const Array<double>& r, Array<double>& z) {
  std::size_t first = 0;
  for (SparseSystem& block : blocks_) {
    const std::size_t rows = block.matrix().view().rows;
    multiply(queue_, rows, rowScales_.data() + first, r.data() + first, residual_.data());
    krylov::minimalResidual(block, residual_, solution_, work_, stepsEachBlock);
    copy(queue_, rows, solution_.data(), z.data() + first);
    first += rows;
  }
}

}  // namespace reprotune::solve
