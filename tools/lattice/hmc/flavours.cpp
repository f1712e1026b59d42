#include "lattice/hmc/flavours.hpp"

#include "lattice/fermion/algebra.hpp"
#include "lattice/fermion/force.hpp"
#include "lattice/gauge/gauge.hpp"

namespace reprotune::lattice {

TwoFlavours::TwoFlavours(Lattice& lattice, const FermionSettings& settings, const Tolerances& tolerances)
    : tolerances_(tolerances),
      solver_(lattice, settings),
      phi_(lattice),
      x_(makeFullSpinor(lattice)),
      y_(makeFullSpinor(lattice)) {}

ExactSum TwoFlavours::refresh(const LinkField& gauge, const Draw& draw) {
  iterations_ = 0;
  solver_.load(gauge);
  fillGaussian(y_[even], draw);
  solver_.dirac().applyQ(y_[even], phi_);
  return actionOf(y_[even]);
}

ExactSum TwoFlavours::action(const LinkField& gauge) {
  solver_.load(gauge);
  account(solver_.invertQ(phi_, y_[even], tolerances_.action));
  return actionOf(y_[even]);
}

void TwoFlavours::kick(const LinkField& gauge, double time, LinkField& momenta) {
  solver_.load(gauge);
  account(solver_.invertQTwice(phi_, y_[even], x_[even], tolerances_.force));
  for (FullSpinor* field : {&x_, &y_}) {
    solver_.dirac().solveOdd((*field)[even], nullptr, (*field)[odd]);
    (*field)[odd].refreshFaces(odd);  // That hop has refreshed the even ones.
  }
  kickByHops(gauge, solver_.dirac().kappa(), x_, y_, time, momenta);
  if (Clover* clover = solver_.clover()) kickByClover(gauge, *clover, x_, y_, time, momenta);
}

ExactSum TwoFlavours::actionOf(const Spinor<double>& y) {
  ExactSum action = exactNorm2(y);
  if (const Clover* clover = solver_.clover()) action.merge(clover->oddAction());
  return action;
}

void TwoFlavours::account(const krylov::Result& result) {
  if (!result.converged()) throw NotConverged(result.cause);
  iterations_ += result.iterations;
}

}  // namespace reprotune::lattice
