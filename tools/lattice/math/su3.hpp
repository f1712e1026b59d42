#pragma once

#include <cmath>

#include "lattice/math/complex.hpp"

namespace reprotune::lattice {

/// A 3 by 3 matrix in colour, row by row.
template <class Real>
using MatrixOf = Numbers<Real, 9>;
using Matrix = MatrixOf<double>;

constexpr double productFlops = 198;

REPROTUNE_HOST_DEVICE inline Matrix plusIdentity(Matrix m, Complex<double> multiple = {1, 0}) {
  for (int i = 0; i < 9; i += 4) m[i] = m[i] + multiple;
  return m;
}

template <class Real>
REPROTUNE_HOST_DEVICE inline MatrixOf<Real> adjoint(const MatrixOf<Real>& m) {
  return MatrixOf<Real>::of([&](int i) { return conj(m[i % 3 * 3 + i / 3]); });
}

REPROTUNE_HOST_DEVICE inline Matrix operator*(const Matrix& a, const Matrix& b) {
  Matrix product;
  LATTICE_UNROLLED
  for (int row = 0; row < 9; row += 3) {
    LATTICE_UNROLLED
    for (int c = 0; c < 3; ++c) product[row + c] = a[row] * b[c] + a[row + 1] * b[3 + c] + a[row + 2] * b[6 + c];
  }
  return product;
}

REPROTUNE_HOST_DEVICE inline Complex<double> trace(const Matrix& m) { return m[0] + m[4] + m[8]; }

REPROTUNE_HOST_DEVICE inline Matrix antiHermitianPart(const Matrix& m) { return 0.5 * (m - adjoint(m)); }

/// The orthogonal projection onto su(3): anti-Hermitian and traceless.
REPROTUNE_HOST_DEVICE inline Matrix algebraPart(const Matrix& m) {
  return plusIdentity(antiHermitianPart(m), {0, -trace(m).im / 3});
}

/// Makes the third row the conjugated cross product of the first two, as it is in SU(3). Conjugating before the
/// subtraction leaves no -0 in a unit matrix.
template <class Real>
REPROTUNE_HOST_DEVICE inline void completeRows(MatrixOf<Real>& m) {
  m[6] = conj(m[1] * m[5]) - conj(m[2] * m[4]);
  m[7] = conj(m[2] * m[3]) - conj(m[0] * m[5]);
  m[8] = conj(m[0] * m[4]) - conj(m[1] * m[3]);
}

/// The matrix of SU(3) that Gram-Schmidt makes of the first two rows.
REPROTUNE_HOST_DEVICE inline Matrix groupPart(Matrix m) {
  const auto normalize = [&](int row) {
    const double factor = 1 / std::sqrt(norm2(m[row]) + norm2(m[row + 1]) + norm2(m[row + 2]));
    for (int c = 0; c < 3; ++c) m[row + c] = factor * m[row + c];
  };
  normalize(0);
  const Complex<double> overlap = conj(m[0]) * m[3] + conj(m[1]) * m[4] + conj(m[2]) * m[5];
  for (int c = 0; c < 3; ++c) m[3 + c] = m[3 + c] - overlap * m[c];
  normalize(3);
  completeRows(m);
  return m;
}

/// The exponential of a matrix of su(3), to rounding error.
REPROTUNE_HOST_DEVICE inline Matrix exponential(Matrix x) {
  // At a norm of 1/2, the first term that the series drops is below 2^-55.
  constexpr int terms = 14, mostHalvings = 64;
  int halvings = 0;
  for (; norm2(x) > 0.25 && halvings < mostHalvings; ++halvings) x = 0.5 * x;

  // By Cayley-Hamilton x^3 = p x + q, so Horner's rule needs only the coefficients of 1, x and x^2.
  const Matrix square = x * x;
  const double p = trace(square).re / 2;
  const Complex<double> q{0, trace(square * x).im / 3};
  Complex<double> c0{1, 0}, c1{}, c2{};
  LATTICE_UNROLLED
  for (int n = terms; n > 0; --n) {
    const double share = 1.0 / n;
    const Complex<double> top = c2;
    c2 = share * c1;
    c1 = share * (c0 + p * top);
    c0 = Complex<double>{1, 0} + share * (q * top);
  }
  Matrix result = plusIdentity(c1 * x + c2 * square, c0);
  LATTICE_ROLLED
  for (; halvings > 0; --halvings) result = result * result;
  return result;
}

}  // namespace reprotune::lattice
