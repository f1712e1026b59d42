#pragma once

#include "lattice/math/complex.hpp"

/// Hermitian 6 by 6 matrices, of which the clover term has one for each chirality.
namespace reprotune::lattice {

/// The diagonal, two entries to a number, and then the lower triangle row by row.
template <class Real>
using Hermitian = Numbers<Real, 18>;

/// Where the entry (row, column) is kept, for row >= column.
REPROTUNE_HOST_DEVICE constexpr int packedAt(int row, int column) {
  return row == column ? row / 2 : 3 + row * (row - 1) / 2 + column;
}

/// Any entry. `packed[i]` gives a stored number.
template <class Packed>
REPROTUNE_HOST_DEVICE inline auto entryOf(const Packed& packed, int row, int column) {
  auto value = packed[row < column ? packedAt(column, row) : packedAt(row, column)];
  if (row == column) value = {row % 2 == 0 ? value.re : value.im, 0};
  return row < column ? conj(value) : value;
}

/// For row >= column.
REPROTUNE_HOST_DEVICE inline void setEntry(Hermitian<double>& m, int row, int column, Complex<double> value) {
  Complex<double>& stored = m[packedAt(row, column)];
  if (row != column) {
    stored = value;
  } else {
    (row % 2 == 0 ? stored.re : stored.im) = value.re;
  }
}

template <class Real>
REPROTUNE_HOST_DEVICE inline Numbers<Real, 6> operator*(const Hermitian<Real>& m, const Numbers<Real, 6>& v) {
  auto product = Numbers<Real, 6>::of([&](int row) { return entryOf(m, row, row).re * v[row]; });
  LATTICE_UNROLLED
  for (int row = 1; row < 6; ++row) {
    LATTICE_UNROLLED
    for (int column = 0; column < row; ++column) {
      product[row] = product[row] + m[packedAt(row, column)] * v[column];
      product[column] = product[column] + conj(m[packedAt(row, column)]) * v[row];
    }
  }
  return product;
}

/// Inverts in place, and returns the determinant. Sweeping each pivot in turn keeps the matrix Hermitian, and leaves
/// minus its inverse. Pivots are not chosen, since a clover term is near the identity.
REPROTUNE_HOST_DEVICE inline double invert(Hermitian<double>& m) {
  double determinant = 1;
  LATTICE_UNROLLED
  for (int k = 0; k < 6; ++k) {
    const auto swept = Numbers<double, 6>::of([&](int row) { return entryOf(m, row, k); });
    determinant *= swept[k].re;
    const double reciprocal = 1 / swept[k].re;
    LATTICE_UNROLLED
    for (int row = 0; row < 6; ++row) {
      const Complex<double> scaled = reciprocal * swept[row];
      LATTICE_UNROLLED
      for (int column = 0; column <= row; ++column) {
        if (row == k) {
          setEntry(m, row, column, reciprocal * (column == k ? Complex<double>{-1, 0} : conj(swept[column])));
        } else {
          setEntry(m, row, column, column == k ? scaled : entryOf(m, row, column) - scaled * conj(swept[column]));
        }
      }
    }
  }
  m = -1.0 * m;
  return determinant;
}

}  // namespace reprotune::lattice
