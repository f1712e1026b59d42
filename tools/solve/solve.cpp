#include <algorithm>
#include <chrono>
#include <cmath>
#include <functional>
#include <optional>

#include "krylov/cg.hpp"
#include "krylov/gcr.hpp"
#include "krylov/multishift.hpp"
#include "krylov/refine.hpp"
#include "solve/progress.hpp"
#include "solve/schwarz.hpp"
#include "solve/solution.hpp"
#include "solve/sparse_system.hpp"

namespace reprotune::solve {
namespace {

/// A problem on the device, with the solver that was asked for.
class Solver {
 public:
  Solver(const Request& request, Problem& problem, tools::Ranks& ranks, Tuner& tuner)
      : request_(request),
        shifts_(problem.shifts),
        queue_(tuner),
        schwarz_(request.isGcr()
                     ? std::make_optional<Schwarz>(queue_, problem.matrix, problem.partition.blocksOf(ranks.rank()))
                     : std::nullopt),
        system_(queue_, ranks, problem.partition, std::move(problem.matrix)),
        b_(system_.makeVector()),
        x_(std::max<std::size_t>(shifts_.size(), 1)) {
    b_.upload(problem.rhs);
    for (Array<double>& x : x_) x = system_.makeVector();
  }

  /// Starts from zero each time.
  std::vector<krylov::Result> run(const krylov::Controls& controls) {
    for (Array<double>& x : x_) system_.zero(x);
    if (request_.isMultishift()) {
      const auto setShift = [&](double shift) { system_.setShift(shift); };
      return krylov::multishift(system_, setShift, shifts_, b_, x_, controls);
    }
    if (!schwarz_) return {krylov::refine(system_, b_, x_[0], krylov::Cg(system_), controls)};
    return {krylov::refine(system_, b_, x_[0], krylov::Gcr(system_, request_.restart, std::ref(*schwarz_)), controls)};
  }

  std::vector<double> values(std::size_t column) const {
    std::vector<double> values = x_[column].download();
    values.resize(system_.matrix().view().rows);
    return values;
  }

  std::string_view haloPolicy() const { return system_.matrix().haloPolicy(); }

 private:
  const Request& request_;
  std::vector<double> shifts_;
  Queue queue_;
  std::optional<Schwarz> schwarz_;
  SparseSystem system_;
  Array<double> b_;
  std::vector<Array<double>> x_;
};

/// x = 0, for a matrix that the solver cannot take.
Solution refuse(const Problem& problem) {
  const krylov::Result result{
      .outcome = krylov::Outcome::notPositiveDefinite,
      .residual = 1,
      .cause = "the matrix is not symmetric positive definite: " + problem.objection + "; try --solver gcr"};
  const Column zeros{result, std::vector<double>(problem.rhs.size())};
  return {.columns = std::vector(std::max<std::size_t>(problem.shifts.size(), 1), zeros)};
}

/// Undoes `normalize`.
void restoreScale(Column& column, int exponent, const tools::Ranks& ranks) {
  const double largest = ranks.max(largestMagnitude(column.values));
  scaleByPowerOfTwo(column.values, exponent);
  if (largest == 0 || std::isnormal(std::ldexp(largest, exponent))) return;
  column.result.outcome = krylov::Outcome::breakdown;
  column.result.cause = "breakdown: the solution is beyond the range of double precision";
}

}  // namespace

Solution solve(const Request& request, Problem problem, tools::Ranks& ranks, Tuner& tuner) {
  if (!problem.objection.empty()) return refuse(problem);
  const std::int64_t maxIterations = request.maxIterations.value_or(std::int64_t{10} * problem.matrix.order);
  const int exponent = normalize(problem, ranks);
  Solver solver(request, problem, ranks, tuner);

  // One iteration meets nearly all kernels. Tuning them now keeps other ranks' waits for them out of the timing.
  solver.run({request.tolerance, std::min<std::int64_t>(maxIterations, 1)});

  ProgressLine progress(ranks.isRoot());
  const double tuningBefore = tuner.stats().tuningSeconds;
  const auto start = std::chrono::steady_clock::now();
  const std::vector<krylov::Result> results =
      solver.run({request.tolerance, maxIterations, std::bind_front(&ProgressLine::update, &progress)});
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;

  Solution solution{.seconds = ranks.max(elapsed.count()) - ranks.max(tuner.stats().tuningSeconds - tuningBefore),
                    .haloPolicy = std::string(solver.haloPolicy())};
  for (std::size_t i = 0; i < results.size(); ++i) {
    restoreScale(solution.columns.emplace_back(Column{results[i], solver.values(i)}), exponent, ranks);
  }
  return solution;
}

}  // namespace reprotune::solve
