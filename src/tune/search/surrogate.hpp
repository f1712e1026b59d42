#pragma once

#include "tune/search/strategy.hpp"

namespace reprotune::detail {

/// After a few random points, picks the one whose expected improvement is greatest under a Gaussian process. It looks
/// at a sample of the space and at the neighbours of the best points, so its cost does not grow with the space.
std::unique_ptr<Strategy> makeSurrogateStrategy(const SearchSpace& space, std::uint64_t seed);

}  // namespace reprotune::detail
