#include <complex>
#include <numeric>
#include <random>

#include "krylov/cg.hpp"
#include "krylov/gcr.hpp"
#include "krylov/minimal_residual.hpp"
#include "krylov/multishift.hpp"
#include "krylov/refine.hpp"
#include "support/support.hpp"

namespace reprotune::krylov {
namespace {

using Complex = std::complex<double>;
constexpr std::size_t ringSites = 40;

/// A complex operator on a ring, with only the members that a system must have. It is Hermitian if `forward` and
/// `backward` are conjugates.
template <class Real = double>
class Ring final : public System<std::vector<std::complex<Real>>, Complex> {
 public:
  using Value = std::complex<Real>;
  using Vector = std::vector<Value>;

  explicit Ring(double diagonal, Complex forward = {0.6, 0.8}, Complex backward = {0.6, -0.8})
      : diagonal_(diagonal), forward_(forward), backward_(backward) {}

  Vector makeVector() override { return Vector(ringSites); }
  void apply(Vector& x, Vector& y) override {
    ++applications;
    for (std::size_t i = 0; i < ringSites; ++i) {
      y[i] = Real(diagonal_ + shift) * x[i] + forward_ * x[(i + 1) % ringSites] +
             backward_ * x[(i + ringSites - 1) % ringSites];
    }
  }
  void zero(Vector& x) override { x = makeVector(); }
  void copy(const Vector& x, Vector& y) override { y = x; }
  void axpby(Complex a, const Vector& x, Complex b, Vector& y) override {
    for (std::size_t i = 0; i < ringSites; ++i) y[i] = Value(a) * x[i] + Value(b) * y[i];
  }
  Complex dot(const Vector& x, const Vector& y) override {
    Complex sum;
    for (std::size_t i = 0; i < ringSites; ++i) sum += std::conj(Complex(x[i])) * Complex(y[i]);
    return sum;
  }

  double shift = 0;
  int applications = 0;

 private:
  double diagonal_;
  Value forward_;
  Value backward_;
};

using Field = Ring<>::Vector;

class Krylov : public testing::Test {
 protected:
  Krylov() {
    std::mt19937 random(3);
    std::uniform_real_distribution<double> uniform(-1, 1);
    for (Complex& value : b) value = {uniform(random), uniform(random)};
  }

  double residualOf(Ring<>& ring, Field solution) const {
    Field image = ring.makeVector();
    ring.apply(solution, image);
    double sum = 0;
    for (std::size_t i = 0; i < ringSites; ++i) sum += std::norm(b[i] - image[i]);
    return std::sqrt(sum / ring.norm2(b));
  }

  Field b = Field(ringSites);
  Field x = Field(ringSites);
  Controls controls{.tolerance = 1e-12, .maxIterations = 2000};
};

TEST_F(Krylov, CgSolvesAHermitianSystemAndReportsTheTrueResidual) {
  Ring ring(2.1);
  const Result result = refine(ring, b, x, Cg(ring), controls);
  EXPECT_TRUE(result.converged());
  EXPECT_LE(result.iterations, ringSites + 1);
  EXPECT_LE(result.residual, 1e-12);
  EXPECT_NEAR(result.residual, residualOf(ring, x), 1e-6 * result.residual);
}

TEST_F(Krylov, CyclesInFloatReachTheToleranceOfDouble) {
  Ring ring(2.1);
  Ring<float> sloppy(2.1);
  Cg inner(sloppy);
  const auto cycle = [&](Field& r, Field& e, Monitor& monitor) {
    Ring<float>::Vector sloppyR(r.begin(), r.end());
    Ring<float>::Vector sloppyE = sloppy.makeVector();
    inner(sloppyR, sloppyE, monitor);
    e.assign(sloppyE.begin(), sloppyE.end());
  };
  EXPECT_TRUE(refine(ring, b, x, cycle, controls).converged());
  EXPECT_LE(residualOf(ring, x), 1e-12);
}

TEST_F(Krylov, AToleranceBelowRoundingErrorsStagnates) {
  Ring ring(2.1);
  controls.tolerance = 1e-25;
  const Result result = refine(ring, b, x, Cg(ring), controls);
  EXPECT_EQ(result.outcome, Outcome::stagnated);
  EXPECT_LT(result.residual, 1e-14);
}

TEST_F(Krylov, TheIterationLimitHolds) {
  Ring ring(2.1);
  std::vector<std::int64_t> seen;
  controls.maxIterations = 3;
  controls.progress = [&](std::int64_t iteration, double) { seen.push_back(iteration); };
  EXPECT_EQ(refine(ring, b, x, Cg(ring), controls).outcome, Outcome::iterationLimit);
  EXPECT_THAT(seen, testing::ElementsAre(1, 2, 3));
}

TEST_F(Krylov, CgNamesAnIndefiniteOperator) {
  Ring ring(1.5);
  EXPECT_EQ(refine(ring, b, x, Cg(ring), controls).outcome, Outcome::notPositiveDefinite);
}

TEST_F(Krylov, AZeroRightHandSideHasTheSolutionZeroWhateverTheGuess) {
  Ring ring(2.1);
  const Result result = refine(ring, x, b, Cg(ring), controls);
  EXPECT_TRUE(result.converged());
  EXPECT_EQ(result.iterations, 0);
  EXPECT_EQ(b, x);
}

TEST_F(Krylov, GcrSolvesANonHermitianSystemWithAChangingPreconditioner) {
  Ring ring(2.1, {1.5, 0.2}, {0.1, 0.4});
  int calls = 0;
  const auto precondition = [&](const Field& r, Field& z) {
    Field left = r;
    Field work = ring.makeVector();
    minimalResidual(ring, left, z, work, 1 + calls++ % 3);
  };
  EXPECT_TRUE(refine(ring, b, x, Gcr(ring, 5, precondition), controls).converged());
  EXPECT_GT(calls, 5);
  EXPECT_LE(residualOf(ring, x), 1e-12);
}

TEST_F(Krylov, GcrWithoutRestartsNeedsNoMoreIterationsThanUnknowns) {
  Ring ring(2.1, {1.5, 0.2}, {0.1, 0.4});
  controls.maxIterations = ringSites;
  EXPECT_TRUE(refine(ring, b, x, Gcr(ring, 100, [](const Field& r, Field& z) { z = r; }), controls).converged());
}

TEST_F(Krylov, GcrBreaksDownWhereTheOperatorOnlyTurnsTheResidual) {
  Ring ring(0, 1, 0);
  ring.zero(b);
  b[0] = 1;
  const Result result = refine(ring, b, x, Gcr(ring, 5, [](const Field& r, Field& z) { z = r; }), controls);
  EXPECT_EQ(result.outcome, Outcome::breakdown);
  EXPECT_EQ(result.residual, 1);
}

TEST_F(Krylov, MinimalResidualSkipsAZeroResidual) {
  Ring ring(2.1);
  Field work = ring.makeVector();
  minimalResidual(ring, x, b, work, 4);
  EXPECT_EQ(ring.applications, 0);
  EXPECT_EQ(b, x);
}

TEST_F(Krylov, MultishiftSolvesAllShiftsForTheIterationsOfTheLeast) {
  Ring ring(2.5);
  controls.tolerance = 1e-8;
  const std::vector<double> shifts{3, -0.2, 0, 1e6, 0};
  std::vector<Field> solutions(shifts.size(), x);
  const std::vector<Result> results = multishift(
      ring, [&](double shift) { ring.shift = shift; }, shifts, b, solutions, controls);
  for (std::size_t i = 0; i < shifts.size(); ++i) {
    ring.shift = shifts[i];
    EXPECT_TRUE(results[i].converged());
    EXPECT_LE(residualOf(ring, solutions[i]), 1e-8);
  }
  ring.shift = -0.2;
  EXPECT_EQ(results.back().iterations, refine(ring, b, x, Cg(ring), controls).iterations);
}

}  // namespace
}  // namespace reprotune::krylov
