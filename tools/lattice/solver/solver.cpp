#include "lattice/solver/solver.hpp"

#include <algorithm>
#include <functional>
#include <optional>
#include <stdexcept>

#include <fmt/core.h>

#include "krylov/gcr.hpp"
#include "krylov/multishift.hpp"
#include "krylov/partial_cycle.hpp"
#include "lattice/solver/schwarz.hpp"
#include "lattice/solver/system.hpp"

namespace reprotune::lattice {
namespace {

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

Lattice& checkerboard(Lattice& lattice) {
  const Decomposition& cut = lattice.geometry().decomposition();
  if (cut.isCheckerboard()) return lattice;
  throw std::invalid_argument(fmt::format(
      "fermions need even extents, and at least 2 sites along each axis on each rank; a {} lattice does not "
      "have that on {} ranks, cut {}",
      toString(cut.whole().extents), lattice.ranks().size(), toString(cut.grid())));
}

}  // namespace

struct Solver::Parts {
  Parts(Lattice& lattice, const FermionSettings& given)
      : settings(given),
        clover(given.csw != 0 ? std::make_unique<Clover>(lattice, given.kappa * given.csw) : nullptr),
        full(lattice, settings, clover ? &clover->term() : nullptr, clover ? &clover->inverse() : nullptr),
        rough(given.precision == Precision::mixed ? std::make_unique<FloatLevel>(lattice, settings) : nullptr),
        work(lattice) {}

  void setShift(double shift) {
    full.normal.setShift(shift);
    if (rough) rough->setShift(shift);
  }

  /// Improves x.
  krylov::Result refine(const Vector& b, Vector& x, double tolerance, std::int64_t iterationsSpent = 0) {
    const auto cycle = [&](Vector& r, Vector& e, krylov::Monitor& monitor) {
      rough ? (*rough)(r, e, monitor) : full(r, e, monitor);
    };
    return krylov::refine(full.system(), b, x, cycle, {tolerance, settings.maxIterations}, iterationsSpent);
  }

  /// x = Q^-2 b and y = Q x
  krylov::Result byCg(const Vector& b, Vector& y, Vector& x, double tolerance) {
    setShift(0);
    x.clear();
    krylov::Result result = refine(b, x, tolerance);
    full.dirac.applyQ(x, y);
    return result;
  }

  /// y = M^-1 γ5 b
  krylov::Result byGcr(const Vector& b, Vector& y, double tolerance) {
    gamma5(b, work);
    y.clear();
    return refine(work, y, tolerance);
  }

  FermionSettings settings;
  std::unique_ptr<Clover> clover;
  Level<double> full;
  std::unique_ptr<FloatLevel> rough;
  Vector work;
};

Solver::Solver(Lattice& lattice, const FermionSettings& settings)
    : parts_(std::make_unique<Parts>(checkerboard(lattice), settings)) {}

Solver::~Solver() = default;

Dirac<double>& Solver::dirac() { return parts_->full.dirac; }
Clover* Solver::clover() { return parts_->clover.get(); }

void Solver::load(const LinkField& gauge) {
  if (clover() != nullptr) clover()->load(gauge);
  dirac().load(gauge);
  if (parts_->rough) parts_->rough->load(gauge, clover());
}

krylov::Result Solver::invertQ(const Vector& b, Vector& y, double tolerance) {
  return parts_->settings.method == Method::gcr ? parts_->byGcr(b, y, tolerance)
                                                : parts_->byCg(b, y, parts_->work, tolerance);
}

krylov::Result Solver::invertQTwice(const Vector& b, Vector& y, Vector& x, double tolerance) {
  if (parts_->settings.method != Method::gcr) return parts_->byCg(b, y, x, tolerance);
  krylov::Result first = parts_->byGcr(b, y, tolerance);
  if (!first.converged()) return first;
  krylov::Result second = parts_->byGcr(y, x, tolerance);
  second.iterations += first.iterations;
  return second;
}

std::vector<krylov::Result> Solver::invertShifted(const Vector& b, std::span<const double> shifts,
                                                  std::vector<Vector>& x, double tolerance) {
  const auto setShift = [&](double shift) { parts_->setShift(shift); };
  const krylov::Controls controls{tolerance, parts_->settings.maxIterations};
  for (Vector& solution : x) solution.clear();
  std::int64_t iterations = parts_->rough
                                ? parts_->rough->startShifted(b, shifts, x, controls)
                                : krylov::advanceShifts(parts_->full.normal, setShift, shifts, b, x, controls);
  std::vector<krylov::Result> results;
  for (std::size_t i = 0; i < shifts.size(); ++i) {
    setShift(shifts[i]);
    iterations = results.emplace_back(parts_->refine(b, x[i], tolerance, iterations)).iterations;
  }
  return results;
}

}  // namespace reprotune::lattice
