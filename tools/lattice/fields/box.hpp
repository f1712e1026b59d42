#pragma once

#include <array>
#include <cstddef>
#include <string>

namespace reprotune::lattice {

/// In the order x, y, z, t.
using Coordinates = std::array<int, 4>;

/// Such as "24x24x24x64".
inline std::string toString(const Coordinates& extents) {
  std::string text = std::to_string(extents[0]);
  for (int mu = 1; mu < 4; ++mu) text.append("x").append(std::to_string(extents[mu]));
  return text;
}

inline Coordinates operator+(const Coordinates& a, const Coordinates& b) {
  return {a[0] + b[0], a[1] + b[1], a[2] + b[2], a[3] + b[3]};
}

inline Coordinates operator-(const Coordinates& a, const Coordinates& b) {
  return {a[0] - b[0], a[1] - b[1], a[2] - b[2], a[3] - b[3]};
}

/// A block of points. Their lexical order has x fastest and t slowest.
struct Box {
  Coordinates extents{};
  Coordinates origin{};

  std::size_t volume() const { return std::size_t{1} * extents[0] * extents[1] * extents[2] * extents[3]; }

  bool contains(const Coordinates& point) const {
    for (int mu = 0; mu < 4; ++mu) {
      if (point[mu] < origin[mu] || point[mu] >= origin[mu] + extents[mu]) return false;
    }
    return true;
  }

  std::size_t indexOf(const Coordinates& point) const {
    std::size_t index = 0;
    for (int mu = 3; mu >= 0; --mu) index = index * extents[mu] + (point[mu] - origin[mu]);
    return index;
  }

  Coordinates pointAt(std::size_t index) const {
    Coordinates point = origin;
    for (int mu = 0; mu < 4; index /= extents[mu++]) point[mu] += static_cast<int>(index % extents[mu]);
    return point;
  }

  /// Calls `visit(point)` in lexical order.
  template <class Visit>
  void forEachPoint(const Visit& visit) const {
    const Coordinates end = origin + extents;
    for (int t = origin[3]; t < end[3]; ++t) {
      for (int z = origin[2]; z < end[2]; ++z) {
        for (int y = origin[1]; y < end[1]; ++y) {
          for (int x = origin[0]; x < end[0]; ++x) visit(Coordinates{x, y, z, t});
        }
      }
    }
  }
};

}  // namespace reprotune::lattice
