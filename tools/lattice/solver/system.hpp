#pragma once

#include <complex>

#include <reprotune/blas.hpp>

#include "krylov/system.hpp"
#include "lattice/fermion/algebra.hpp"
#include "lattice/fermion/dirac.hpp"

namespace reprotune::lattice {

/// M, for GCR. All sums come back in double.
template <class Real>
class SchurSystem : public krylov::System<Spinor<Real>, std::complex<double>> {
 public:
  using Vector = Spinor<Real>;
  using Scalar = std::complex<double>;

  explicit SchurSystem(Dirac<Real>& dirac) : dirac_(dirac) {}

  Vector makeVector() override { return Vector(dirac_.lattice()); }
  void apply(Vector& x, Vector& y) override { dirac_.applyM(x, y); }

  void zero(Vector& x) override { x.clear(); }
  void copy(const Vector& x, Vector& y) override { y.copyFrom(x); }
  void axpby(Scalar a, const Vector& x, Scalar b, Vector& y) override { lattice::axpby(a, x, b, y); }
  double axpyNorm2(Scalar a, const Vector& x, Vector& y) override { return lattice::axpyNorm2(a, x, y); }
  Scalar axpyDot(Scalar a, const Vector& x, Vector& y, const Vector& z) override {
    return lattice::axpyDot(a, x, y, z);
  }
  Scalar dot(const Vector& x, const Vector& y) override { return lattice::dot(x, y); }
  double norm2(const Vector& x) override { return exactNorm2(x).value(); }

 protected:
  Dirac<Real>& dirac() const { return dirac_; }

 private:
  Dirac<Real>& dirac_;
};

/// Q^2 + shift, for CG.
template <class Real>
class NormalSystem final : public SchurSystem<Real> {
 public:
  using Vector = Spinor<Real>;

  explicit NormalSystem(Dirac<Real>& dirac) : SchurSystem<Real>(dirac), between_(dirac.lattice()) {}

  void setShift(double shift) { shift_ = shift; }

  void apply(Vector& x, Vector& y) override {
    this->dirac().applyQ(x, between_);
    this->dirac().applyQ(between_, y);
    if (shift_ != 0) this->axpy(shift_, x, y);
  }

  /// p† Q^2 p = |Q p|^2, which reads one vector, and cannot be negative.
  double applyDot(Vector& p, Vector& q) override {
    apply(p, q);
    return shift_ == 0 ? this->norm2(between_) : this->dot(p, q).real();
  }

  void updateDirection(double alpha, double beta, const Vector& r, Vector& p, Vector& x) override {
    axpyZpbx<Real>(p.lattice().queue(), 2 * p.ownedSize(), alpha, p.reals(), x.reals(), r.reals(), beta);
  }

 private:
  Vector between_;
  double shift_ = 0;
};

}  // namespace reprotune::lattice
