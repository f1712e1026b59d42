#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace reprotune::solve {

/// A row or column number, from 0.
using Index = std::int32_t;

/// Consecutive rows of a square matrix, compressed by row. Within a row, columns ascend and none repeats.
struct HostMatrix {
  Index order = 0;  ///< Of the whole matrix.
  Index firstRow = 0;
  std::vector<std::int64_t> rowStarts{0};
  std::vector<Index> columns;
  std::vector<double> values;

  Index rows() const { return static_cast<Index>(rowStarts.size() - 1); }

  /// Both numbers are global, and the row is one of these.
  double at(Index row, Index column) const {
    const auto last = columns.begin() + rowStarts[row - firstRow + 1];
    const auto found = std::lower_bound(columns.begin() + rowStarts[row - firstRow], last, column);
    return found != last && *found == column ? values[found - columns.begin()] : 0;
  }

  std::vector<double> diagonal() const {
    std::vector<double> result(rows());
    for (Index row = 0; row < rows(); ++row) result[row] = at(firstRow + row, firstRow + row);
    return result;
  }

  bool operator==(const HostMatrix&) const = default;
};

}  // namespace reprotune::solve
