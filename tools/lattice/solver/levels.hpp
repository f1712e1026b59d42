#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "krylov/gcr.hpp"
#include "krylov/multishift.hpp"
#include "krylov/partial_cycle.hpp"
#include "lattice/solver/schwarz.hpp"
#include "lattice/solver/settings.hpp"
#include "lattice/solver/system.hpp"

/// The operator in each precision, with the Krylov cycles that run on it.
namespace reprotune::lattice {

/// How far a cycle in float may bring the residual down before it is computed afresh in double.
constexpr double floatCycleGain = 1e-5;

/// CG works on Q^2, and GCR on M.
template <class Real>
class Level {
 public:
  Level(Lattice& lattice, const FermionSettings& settings, const CloverField<Real>* term,
        const CloverField<Real>* inverse)
      : dirac(lattice, settings.kappa, settings.linkReals, term, inverse),
        normal(dirac),
        schur_(dirac),
        settings_(settings) {}

  SchurSystem<Real>& system() { return settings_.method == Method::gcr ? schur_ : normal; }

  /// Its vectors are made on the first call, and kept.
  void operator()(Spinor<Real>& r, Spinor<Real>& e, krylov::Monitor& monitor) {
    if (settings_.method != Method::gcr) {
      if (!cg_) cg_.emplace(normal);
      return (*cg_)(r, e, monitor);
    }
    if (!gcr_)
      gcr_.emplace(schur_, settings_.restart, std::ref(schwarz_.emplace(dirac, settings_.block, settings_.sweeps)));
    (*gcr_)(r, e, monitor);
  }

  Dirac<Real> dirac;
  NormalSystem<Real> normal;

 private:
  SchurSystem<Real> schur_;
  const FermionSettings& settings_;
  std::optional<Schwarz<Real>> schwarz_;
  std::optional<krylov::Cg<Spinor<Real>, std::complex<double>>> cg_;
  std::optional<krylov::Gcr<Spinor<Real>, std::complex<double>>> gcr_;
};

/// The operator in float, and cycles on it for a solve in double.
class FloatLevel {
 public:
  FloatLevel(Lattice& lattice, const FermionSettings& settings)
      : term_(cloverFor(lattice, settings)),
        inverse_(cloverFor(lattice, settings)),
        level_(lattice, settings, term_.get(), inverse_.get()),
        r_(lattice),
        e_(lattice) {}

  void load(const LinkField& gauge, const Clover* clover) {
    level_.dirac.load(gauge);
    if (clover == nullptr) return;
    const std::size_t reals = 2 * term_->numbers().size();
    copy(gauge.lattice().queue(), reals, clover->term().reals(), term_->reals());
    copy(gauge.lattice().queue(), reals, clover->inverse().reals(), inverse_->reals());
  }

  void setShift(double shift) { level_.normal.setShift(shift); }

  void operator()(Spinor<double>& r, Spinor<double>& e, krylov::Monitor& monitor) {
    convert(r, r_);
    e_.clear();
    krylov::runPartialCycle(level_, floatCycleGain, r_, e_, monitor);
    convert(e_, e);
  }

  /// Rough solutions for all shifts. Returns the iterations spent.
  std::int64_t startShifted(const Spinor<double>& b, std::span<const double> shifts, std::vector<Spinor<double>>& x,
                            krylov::Controls controls) {
    convert(b, r_);
    std::vector<Spinor<float>> rough;
    for (std::size_t i = 0; i < shifts.size(); ++i) rough.emplace_back(b.lattice());
    controls.tolerance = std::max(controls.tolerance, floatCycleGain);
    const std::int64_t iterations = krylov::advanceShifts(
        level_.normal, [&](double shift) { setShift(shift); }, shifts, r_, rough, controls);
    for (std::size_t i = 0; i < shifts.size(); ++i) convert(rough[i], x[i]);
    return iterations;
  }

 private:
  static std::unique_ptr<CloverField<float>> cloverFor(Lattice& lattice, const FermionSettings& settings) {
    return settings.csw != 0 ? std::make_unique<CloverField<float>>(lattice) : nullptr;
  }

  std::unique_ptr<CloverField<float>> term_;
  std::unique_ptr<CloverField<float>> inverse_;
  Level<float> level_;
  Spinor<float> r_;
  Spinor<float> e_;
};

}  // namespace reprotune::lattice
