#include "solve/poisson.hpp"

namespace reprotune::solve {

HostMatrix poissonRows(Index side, RowRange rows) {
  const Index plane = side * side;
  const auto count = static_cast<std::size_t>(rows.size());
  HostMatrix matrix;
  matrix.order = plane * side;
  matrix.firstRow = rows.first;
  matrix.rowStarts.reserve(count + 1);
  matrix.columns.reserve(7 * count);
  matrix.values.reserve(7 * count);
  const auto add = [&](Index column, double value) {
    matrix.columns.push_back(column);
    matrix.values.push_back(value);
  };
  for (Index row = rows.first; row < rows.last; ++row) {
    const Index x = row % side;
    const Index y = row / side % side;
    const Index z = row / plane;
    if (z > 0) add(row - plane, -1);
    if (y > 0) add(row - side, -1);
    if (x > 0) add(row - 1, -1);
    add(row, 6);
    if (x + 1 < side) add(row + 1, -1);
    if (y + 1 < side) add(row + side, -1);
    if (z + 1 < side) add(row + plane, -1);
    matrix.rowStarts.push_back(static_cast<std::int64_t>(matrix.columns.size()));
  }
  return matrix;
}

}  // namespace reprotune::solve
