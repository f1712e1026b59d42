#include "tune/search/gaussian_process.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace reprotune::detail {
namespace {

/// The share of an observation's variance that is noise. It also keeps the factor far from singular.
constexpr double nugget = 0.05;

/// Over the length of `a`.
double dotProduct(const std::vector<double>& a, const std::vector<double>& b) {
  return std::transform_reduce(a.begin(), a.end(), b.begin(), 0.0);
}

}  // namespace

void GaussianProcess::watch(const Point& point) { catchUp(watched_.emplace_back(Projection{point})); }

void GaussianProcess::observe(const Point& point) {
  Projection row{point};
  catchUp(row);
  row.weights.push_back(std::sqrt(std::max(row.variance, 0.0) + nugget));
  factor_.push_back(std::move(row.weights));
  observed_.push_back(likeness_.to(point));
  for (Projection& projection : watched_) catchUp(projection);
}

void GaussianProcess::catchUp(Projection& projection) const {
  for (std::size_t i = projection.weights.size(); i < factor_.size(); ++i) {
    const double weight = (observed_[i](projection.point) - dotProduct(projection.weights, factor_[i])) / factor_[i][i];
    projection.weights.push_back(weight);
    projection.variance -= weight * weight;
  }
}

std::vector<double> GaussianProcess::whiten(std::vector<double> values) const {
  std::vector<double> result;
  for (std::size_t i = 0; i < factor_.size(); ++i) {
    result.push_back((values[i] - dotProduct(result, factor_[i])) / factor_[i][i]);
  }
  return result;
}

std::vector<GaussianProcess::Prediction> GaussianProcess::predict(const std::vector<double>& values) const {
  // The function's level and scale are those of the greatest likelihood, which discounts clustered observations.
  std::vector<double> residuals = whiten(values);
  const std::vector<double> ones = whiten(std::vector(values.size(), 1.0));
  const double level = dotProduct(ones, residuals) / dotProduct(ones, ones);
  for (std::size_t i = 0; i < residuals.size(); ++i) residuals[i] -= level * ones[i];
  const double scale = dotProduct(residuals, residuals) / static_cast<double>(residuals.size());

  std::vector<Prediction> predictions;
  predictions.reserve(watched_.size());
  for (const Projection& projection : watched_) {
    predictions.push_back(
        {level + dotProduct(projection.weights, residuals), std::sqrt(std::max(scale * projection.variance, 1e-12))});
  }
  return predictions;
}

}  // namespace reprotune::detail
