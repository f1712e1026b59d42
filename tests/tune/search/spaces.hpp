#pragma once

#include <vector>

#include "tune/search/search_space.hpp"

namespace reprotune::test {

/// Axes of these sizes, whose values are 1, 2, 3 and so on.
inline detail::SearchSpace countingSpace(const std::vector<std::size_t>& sizes) {
  detail::SearchSpace space{{}, [](const detail::Point&) { return true; }};
  for (const std::size_t size : sizes) {
    auto& axis = space.axes.emplace_back();
    for (std::size_t value = 1; value <= size; ++value) axis.push_back({static_cast<double>(value)});
  }
  return space;
}

}  // namespace reprotune::test
