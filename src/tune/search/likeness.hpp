#pragma once

#include <vector>

#include "tune/search/search_space.hpp"

namespace reprotune::detail {

/// How alike two points' times are expected to be, from 1 for the same point down to 0: a covariance function that is a
/// product over the axes.
class Likeness {
 public:
  /// One point's likeness to all others.
  class To {
   public:
    double operator()(const Point& other) const {
      double product = 1;
      for (std::size_t axis = 0; axis < factors_.size(); ++axis) product *= factors_[axis][other[axis]];
      return product;
    }

   private:
    friend Likeness;
    std::vector<std::vector<double>> factors_;  ///< For each value of each axis.
  };

  explicit Likeness(const SearchSpace& space);

  To to(const Point& point) const;

 private:
  /// For each value of each axis, numbers whose differences add up to a distance.
  std::vector<SearchSpace::Axis> features_;
};

}  // namespace reprotune::detail
