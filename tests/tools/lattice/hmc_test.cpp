#include "lattice/hmc/hmc.hpp"

#include "tools/lattice/fixture.hpp"

namespace reprotune::lattice {
namespace {

class Dynamics : public RandomLattice {
 protected:
  Dynamics() : RandomLattice({4, 2, 4, 4}) {}

  /// Along momenta P the action changes at the rate -2 P · dP/dt, if H is to be conserved.
  void expectForceIsGradient(FunctionRef<ExactSum()> action, FunctionRef<void(LinkField&)> kickForUnitTime) {
    LinkField direction(lattice), force(lattice);
    kickForUnitTime(force);
    for (const std::uint64_t seed : {1, 2}) {
      constexpr double step = 1e-5;
      drawMomenta(direction, {seed, 0, Purpose::momenta});
      drift(direction, step, gauge);
      ExactSum change = action();
      drift(direction, -2 * step, gauge);
      change.subtract(action());
      drift(direction, step, gauge);
      const double rate = -2 * innerProduct(download(direction), download(force)).real();
      EXPECT_NEAR(change.value() / (2 * step), rate, 1e-6 * std::abs(rate));
    }
  }

  HmcSettings withFermions(Method method = Method::cg) const {
    return {.beta = 5.6, .fermions = FermionSettings{.kappa = 0.12, .csw = 1.5, .method = method}};
  }
};

TEST_F(Dynamics, TheGaugeForceIsTheGradient) {
  expectForceIsGradient([&] { return gaugeAction(gauge, 5.6); }, [&](LinkField& p) { kickByGauge(gauge, 5.6, 1, p); });
}

TEST_F(Dynamics, TheFermionForceIsTheGradient) {
  for (const double csw : {0.0, 1.5}) {
    for (const Method method : {Method::cg, Method::gcr}) {
      TwoFlavours fermions(lattice, {.kappa = 0.13, .csw = csw, .method = method}, {1e-14, 1e-12});
      const double drawn = fermions.refresh(gauge, {9, 0, Purpose::pseudofermions}).value();
      EXPECT_NEAR(fermions.action(gauge).value(), drawn, 1e-10);
      expectForceIsGradient([&] { return fermions.action(gauge); }, [&](LinkField& p) { fermions.kick(gauge, 1, p); });
    }
  }
}

TEST_F(Dynamics, MomentaHoldOneHalfForEachOfEightGenerators) {
  LinkField momenta(lattice);
  drawMomenta(momenta, {4, 0, Purpose::momenta});
  const double degrees = 8.0 * 4 * static_cast<double>(lattice.volume());
  EXPECT_NEAR(kineticEnergy(momenta).value(), degrees / 2, 4 * std::sqrt(degrees / 2));
}

TEST_F(Dynamics, ATrajectoryIsReversibleEvenWithALooseForce) {
  const HostField start = download(gauge);
  for (const Method method : {Method::cg, Method::gcr}) {
    HmcSettings settings = withFermions(method);
    settings.tolerances.force = 1e-3;
    Hmc hmc(gauge, settings);
    ExactSum change = hmc.refresh({.seed = 8});
    hmc.evolve(0.5, 3);
    EXPECT_GT(distance(download(gauge), start), 0.1);
    hmc.evolve(-0.5, 3);
    change.subtract(hmc.energy());
    EXPECT_LT(distance(download(gauge), start), 1e-13);
    EXPECT_NEAR(change.value(), 0, 1e-9);
  }
}

TEST_F(Dynamics, DeltaHFallsAsTheStepSquared) {
  const HostField start = download(gauge);
  for (HmcSettings settings : {HmcSettings{.beta = 5.6}, withFermions()}) {
    const auto deltaH = [&](int steps) {
      upload(start, gauge);
      settings.tau = 0.4;
      settings.steps = steps;
      return Hmc(gauge, settings).advance({.seed = 8}).deltaH;
    };
    EXPECT_NEAR(deltaH(4) / deltaH(8), 4, 0.1);
  }
}

TEST_F(Dynamics, AFailedSolveLeavesTheFieldAsItWas) {
  const HostField start = download(gauge);
  HmcSettings settings = withFermions();
  settings.fermions->maxIterations = 20;
  settings.tolerances = {.action = 1e-15, .force = 1e-2};  // So that the field has moved by then.
  settings.steps = 1;
  EXPECT_THROW(Hmc(gauge, settings).advance({}), NotConverged);
  EXPECT_EQ(distance(download(gauge), start), 0);
}

}  // namespace
}  // namespace reprotune::lattice
