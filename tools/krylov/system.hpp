#pragma once

#include <complex>

namespace reprotune::krylov {

/// Of a residual r and a preconditioner M.
struct ResidualSums {
  double plain = 0;           ///< r^H r
  double preconditioned = 0;  ///< r^H M r
};

/// An operator A and the vectors it acts on: all that a solver knows of a problem. A solver branches only on the sums
/// that it gets from here, so ranks that get the same sums make the same calls. `Scalar` is `double` or
/// `std::complex<double>`, whatever the precision of the vectors.
template <class VectorType, class ScalarType = double>
class System {
 public:
  using Vector = VectorType;
  using Scalar = ScalarType;

  virtual ~System() = default;

  /// A vector of zeros.
  virtual Vector makeVector() = 0;
  /// y = A x. It may refresh the halo of x.
  virtual void apply(Vector& x, Vector& y) = 0;

  virtual void zero(Vector& x) = 0;
  /// y = x
  virtual void copy(const Vector& x, Vector& y) = 0;
  /// y = a x + b y
  virtual void axpby(Scalar a, const Vector& x, Scalar b, Vector& y) = 0;
  /// x^H y
  virtual Scalar dot(const Vector& x, const Vector& y) = 0;

  // The rest follow from those. Override them with fused kernels.

  virtual double norm2(const Vector& x) { return std::real(dot(x, x)); }
  /// y += a x
  virtual void axpy(Scalar a, const Vector& x, Vector& y) { axpby(a, x, 1, y); }
  /// y += a x, and returns y^H y.
  virtual double axpyNorm2(Scalar a, const Vector& x, Vector& y) {
    axpy(a, x, y);
    return norm2(y);
  }

  /// y += a x, and returns z^H y.
  virtual Scalar axpyDot(Scalar a, const Vector& x, Vector& y, const Vector& z) {
    axpy(a, x, y);
    return dot(z, y);
  }

  // The three passes of a CG iteration. M is the identity, unless the last two are both overridden.

  /// q = A p, and returns p^H q.
  virtual double applyDot(Vector& p, Vector& q) {
    apply(p, q);
    return std::real(dot(p, q));
  }
  /// r -= alpha q
  virtual ResidualSums updateResidual(double alpha, const Vector& q, Vector& r) {
    const double sum = axpyNorm2(-alpha, q, r);
    return {sum, sum};
  }
  /// x += alpha p, and then p = M r + beta p.
  virtual void updateDirection(double alpha, double beta, const Vector& r, Vector& p, Vector& x) {
    axpy(alpha, p, x);
    axpby(1, r, beta, p);
  }
};

}  // namespace reprotune::krylov
