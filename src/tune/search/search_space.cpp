#include "tune/search/search_space.hpp"

#include <algorithm>
#include <set>
#include <utility>

namespace reprotune::detail {
namespace {

/// Sampling gives up after this many tries for each point wanted, so it suits constraints that pass 1 point in 100.
constexpr std::size_t triesPerDraw = 100;

std::vector<Point> listShuffled(const SearchSpace& space, Random& random) {
  std::vector<Point> points;
  if (space.allows(space.origin())) points.push_back(space.origin());
  for (auto point = space.after(space.origin()); point; point = space.after(*point)) points.push_back(*point);
  for (std::size_t left = points.size(); left > 1; --left) std::swap(points[left - 1], points[random() % left]);
  return points;
}

}  // namespace

double SearchSpace::productSize() const {
  double size = 1;
  for (const Axis& axis : axes) size *= static_cast<double>(axis.size());
  return size;
}

Point SearchSpace::origin() const {
  Point point(axes.size(), 0);
  return point;
}

bool SearchSpace::hasOnlyOrigin() const { return productSize() <= 1e6 && !after(origin()); }

std::optional<Point> SearchSpace::after(Point point) const {
  do {
    std::size_t axis = axes.size();
    for (; axis > 0 && ++point[axis - 1] == axes[axis - 1].size(); --axis) point[axis - 1] = 0;
    if (axis == 0) return std::nullopt;
  } while (!allows(point));
  return point;
}

std::vector<Point> SearchSpace::draw(std::size_t count, Random& random) const {
  std::vector<Point> points;
  if (productSize() <= 8.0 * static_cast<double>(count)) {
    points = listShuffled(*this, random);
    points.resize(std::min(count, points.size()));
    return points;
  }
  std::set<Point> seen;
  Point point = origin();
  for (std::size_t tries = 0; points.size() < count && tries < triesPerDraw * count; ++tries) {
    for (std::size_t axis = 0; axis < axes.size(); ++axis) point[axis] = random() % axes[axis].size();
    if (allows(point) && seen.insert(point).second) points.push_back(point);
  }
  return points;
}

}  // namespace reprotune::detail
