#include "lattice/fermion/algebra.hpp"
#include "lattice/solver/schwarz.hpp"
#include "lattice/solver/solver.hpp"
#include "tools/lattice/fixture.hpp"
#include "tools/lattice/reference.hpp"

namespace reprotune::lattice {
namespace {

class WilsonClover : public RandomLattice {
 protected:
  /// Unequal extents, one of them 2, where both neighbours are one site. The last tile is not full.
  WilsonClover() : RandomLattice({6, 4, 2, 6}) {}

  HostField applyD(const HostField& in) {
    Solver solver(lattice, settings);
    solver.load(gauge);
    FullSpinor x = makeFullSpinor(lattice), y = makeFullSpinor(lattice);
    upload(in, x);
    for (const Parity parity : {even, odd}) solver.dirac().applyD(parity, x[parity], x[1 - parity], y[parity]);
    return download(y);
  }

  FermionSettings settings{.kappa = 0.13, .csw = 1.3};
  HostField psi = download(randomSpinor(1));
};

TEST_F(WilsonClover, IsTheTextbookOperator) {
  for (const double csw : {0.0, 1.3}) {
    settings.csw = csw;
    const HostField expected = reference::applyD({box(), download(gauge)}, settings.kappa, csw, psi);
    for (const int linkReals : {18, 12}) {
      settings.linkReals = linkReals;
      EXPECT_LT(distance(applyD(psi), expected), 1e-15) << "csw " << csw << ", links " << linkReals;
    }
  }
}

TEST_F(WilsonClover, IsGamma5Hermitian) {
  const HostField chi = download(randomSpinor(2));
  const auto left = innerProduct(chi, reference::timesGamma5(applyD(psi)));
  const auto right = innerProduct(reference::timesGamma5(applyD(chi)), psi);
  EXPECT_LT(std::abs(left - right), 1e-12 * std::abs(left));
  EXPECT_GT(std::abs(innerProduct(chi, applyD(psi)) - innerProduct(applyD(chi), psi)), 1);
}

TEST_F(WilsonClover, IsGaugeCovariantAndThePlaquetteInvariant) {
  LinkField other(lattice);
  startHot(other, 6);
  const reference::Gauge rotations{box(), download(other)}, before{box(), download(gauge)};
  const auto rotated = [&](const HostField& in) {
    HostField out(in.size());
    box().forEachPoint([&](const Coordinates& x) {
      reference::addTerm(1, reference::Spin::one(), rotations.link(x, 0), in, box().indexOf(x), out, box().indexOf(x));
    });
    return out;
  };
  HostField links;
  box().forEachPoint([&](const Coordinates& x) {
    for (int mu = 0; mu < 4; ++mu) {
      const auto u = rotations.link(x, 0) * before.link(x, mu) * rotations.link(before.shifted(x, mu, 1), 0).dagger();
      for (int n = 0; n < 9; ++n) links.push_back({u.at[n / 3][n % 3].real(), u.at[n / 3][n % 3].imag()});
    }
  });

  const HostField expected = rotated(applyD(psi));
  const GaugeAverages averages = measureAverages(gauge);
  upload(links, gauge);
  EXPECT_LT(distance(applyD(rotated(psi)), expected), 1e-14);
  EXPECT_NEAR(measureAverages(gauge).plaquette, averages.plaquette, 1e-15);
  EXPECT_GT(std::abs(measureAverages(gauge).linkTrace - averages.linkTrace), 1e-4);
}

TEST_F(WilsonClover, TheDslashInFloatFollowsThatInDouble) {
  Links<double> exact(lattice, 18);
  exact.load(gauge);
  FullSpinor in = randomSpinor(1), expected = makeFullSpinor(lattice), found = makeFullSpinor(lattice);
  dslash(exact, odd, in[even], expected[odd]);
  for (const int linkReals : {18, 12}) {
    Links<float> links(lattice, linkReals);
    links.load(gauge);
    Spinor<float> x(lattice), y(lattice);
    convert(in[even], x);
    dslash(links, odd, x, y);
    convert(y, found[odd]);
    EXPECT_LT(distance(download(found), download(expected)), 3e-7) << linkReals;
  }
}

TEST_F(WilsonClover, EverySolverInvertsTheFullOperator) {
  FullSpinor b = makeFullSpinor(lattice), x = makeFullSpinor(lattice);
  fillGaussian(b[even], {1, 0, Purpose::pseudofermions});
  const HostField source = download(b);
  gamma5(b[even], b[even]);
  for (const Method method : {Method::cg, Method::gcr}) {
    for (const Precision precision : {Precision::full, Precision::mixed}) {
      settings.method = method;
      settings.precision = precision;
      Solver solver(lattice, settings);
      solver.load(gauge);
      const krylov::Result result = solver.invertQ(b[even], x[even], 1e-12);
      ASSERT_TRUE(result.converged()) << result.cause;
      solver.dirac().solveOdd(x[even], nullptr, x[odd]);
      EXPECT_NEAR(distance(applyD(download(x)), source), result.residual, 1e-14);
    }
  }
}

TEST_F(WilsonClover, MultishiftSolvesEachShift) {
  const std::vector shifts{0.3, 0.0, 0.02};
  FullSpinor b = randomSpinor(1), work = makeFullSpinor(lattice);
  for (const Precision precision : {Precision::full, Precision::mixed}) {
    settings.precision = precision;
    Solver solver(lattice, settings);
    solver.load(gauge);
    std::vector<Spinor<double>> x;
    while (x.size() < shifts.size()) x.emplace_back(lattice);
    solver.invertShifted(b[even], shifts, x, 1e-11);
    for (std::size_t n = 0; n < shifts.size(); ++n) {
      solver.dirac().applyQ(x[n], work[0]);
      solver.dirac().applyQ(work[0], work[1]);
      axpby(shifts[n], x[n], 1, work[1]);
      EXPECT_LT(axpyNorm2(-1, b[even], work[1]), 1.01e-22 * exactNorm2(b[even]).value()) << shifts[n];
    }
  }
}

TEST_F(WilsonClover, ShiftsShareTheirIterations) {
  const FullSpinor b = randomSpinor(1);
  for (const Precision precision : {Precision::full, Precision::mixed}) {
    settings.precision = precision;
    Solver solver(lattice, settings);
    solver.load(gauge);
    const auto iterationsFor = [&](const std::vector<double>& shifts) {
      std::vector<Spinor<double>> x;
      while (x.size() < shifts.size()) x.emplace_back(lattice);
      return solver.invertShifted(b[even], shifts, x, 1e-4).back().iterations;
    };
    EXPECT_LT(iterationsFor({0.02, 0, 0.01}), 1.5 * iterationsFor({0}));
  }
}

TEST_F(WilsonClover, SchwarzSolvesEachBlockAlone) {
  const Box block{{2, 2, 1, 3}, {4, 2, 1, 3}};  // The short one along x.
  const auto withinBlock = [&](HostField field) {
    for (std::size_t i = 0; i < field.size(); ++i) {
      if (!block.contains(box().pointAt(i / 12))) field[i] = {};
    }
    return field;
  };
  Solver solver(lattice, settings);
  solver.load(gauge);
  FullSpinor r = makeFullSpinor(lattice), z = makeFullSpinor(lattice);
  upload(withinBlock(psi), r);
  r[odd].clear();
  Schwarz<double>(solver.dirac(), {4, 2, 1, 3}, 60)(r[even], z[even]);
  EXPECT_EQ(distance(withinBlock(download(z)), download(z)), 0);

  solver.dirac().solveOdd(z[even], nullptr, z[odd]);
  EXPECT_LT(distance(withinBlock(applyD(withinBlock(download(z)))), download(r)), 1e-12);
}

}  // namespace
}  // namespace reprotune::lattice
