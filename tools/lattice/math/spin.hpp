#pragma once

#include "lattice/math/su3.hpp"

/// Spin, in the Dirac basis: γ_t = diag(1, 1, -1, -1), γ_k = ((0, -iσ_k), (iσ_k, 0)), and γ5 swaps the upper and lower
/// halves. A hop in time then reads only half of a spinor.
namespace reprotune::lattice {

constexpr int timeAxis = 3;

/// Two spins of three colours each.
template <class Real>
using HalfSpinor = Numbers<Real, 6>;

template <class Real>
struct SiteSpinor {
  HalfSpinor<Real> upper;
  HalfSpinor<Real> lower;
};

/// Sign times iσ_K h.
template <int K, int Sign, class Real>
REPROTUNE_HOST_DEVICE inline HalfSpinor<Real> timesISigma(const HalfSpinor<Real>& h) {
  return HalfSpinor<Real>::of([&](int i) {
    const Complex<Real> source = h[K == 2 ? i : (i + 3) % 6];
    const Complex<Real> turned = K == 1 ? source : timesI(source);
    return (K != 0 && i >= 3) == (Sign > 0) ? -turned : turned;
  });
}

/// The two spins h that determine (1 + Sign γ_Mu) ψ. In space that is (h, Sign iσ h). In time it is 2 h in one half,
/// and zero in the other.
template <int Mu, int Sign, class Real>
REPROTUNE_HOST_DEVICE inline HalfSpinor<Real> project(const SiteSpinor<Real>& psi) {
  if constexpr (Mu == timeAxis) {
    return Sign > 0 ? psi.upper : psi.lower;
  } else {
    return psi.upper - timesISigma<Mu, Sign>(psi.lower);
  }
}

/// Adds the four spins that `project` stands for, without the factor 2 of time.
template <int Mu, int Sign, class Real>
REPROTUNE_HOST_DEVICE inline void addExpanded(const HalfSpinor<Real>& h, SiteSpinor<Real>& sum) {
  if constexpr (Mu != timeAxis || Sign > 0) sum.upper = sum.upper + h;
  if constexpr (Mu != timeAxis) {
    sum.lower = sum.lower + timesISigma<Mu, Sign>(h);
  } else if constexpr (Sign < 0) {
    sum.lower = sum.lower + h;
  }
}

template <class Real>
REPROTUNE_HOST_DEVICE inline HalfSpinor<Real> operator*(const MatrixOf<Real>& m, const HalfSpinor<Real>& h) {
  return HalfSpinor<Real>::of([&](int i) {
    const int row = i % 3 * 3, spin = i / 3 * 3;
    return m[row] * h[spin] + m[row + 1] * h[spin + 1] + m[row + 2] * h[spin + 2];
  });
}

/// a b†, traced over spin.
REPROTUNE_HOST_DEVICE inline Matrix outerProduct(const HalfSpinor<double>& a, const HalfSpinor<double>& b) {
  return Matrix::of([&](int i) { return a[i / 3] * conj(b[i % 3]) + a[3 + i / 3] * conj(b[3 + i % 3]); });
}

}  // namespace reprotune::lattice
