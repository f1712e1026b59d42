#pragma once

#include <cstddef>
#include <vector>

#include "tune/search/likeness.hpp"

namespace reprotune::detail {

/// Predicts a function at the points it watches, from its values at the points observed. The covariance is fixed, so
/// the Cholesky factor only grows: with n observations, each step costs O(n) a watched point.
class GaussianProcess {
 public:
  struct Prediction {
    double mean;
    double deviation;
  };

  explicit GaussianProcess(const SearchSpace& space) : likeness_(space) {}

  void watch(const Point& point);
  void observe(const Point& point);
  const Likeness& likeness() const { return likeness_; }

  /// For each watched point, given a value for each observed one; both in the order they were added.
  std::vector<Prediction> predict(const std::vector<double>& values) const;

 private:
  /// A point's covariances with the observed ones, multiplied by the inverse of the factor.
  struct Projection {
    Point point;
    std::vector<double> weights{};
    double variance = 1;  ///< What the observations leave unexplained.
  };

  void catchUp(Projection& projection) const;
  std::vector<double> whiten(std::vector<double> values) const;

  Likeness likeness_;
  std::vector<Likeness::To> observed_;
  std::vector<std::vector<double>> factor_;  ///< The rows of a lower triangle.
  std::vector<Projection> watched_;
};

}  // namespace reprotune::detail
