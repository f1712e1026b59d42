#pragma once

#include <cstddef>

#include "lattice/fields/geometry.hpp"
#include "lattice/math/complex.hpp"

namespace reprotune::lattice {

/// A field as kernels see it. Each tile holds one component of its sites after another, so a warp's loads are
/// coalesced, and a site's components lie at constant offsets. `Number` is a `Complex`, const or not.
template <class Number>
struct View {
  using Real = typename Number::value_type;

  /// The components of one site, from some first one.
  struct Column {
    Number* first;

    REPROTUNE_HOST_DEVICE Number& operator[](int component) const { return first[component * int{tileSites}]; }
  };

  Number* data = nullptr;
  int components = 0;

  REPROTUNE_HOST_DEVICE Column at(Site site, int first = 0) const {
    return {data + (std::size_t{site / tileSites} * (components * tileSites) + site % tileSites) +
            first * int{tileSites}};
  }

  /// The group of N components with this number: the link of one axis, say, or one half of a spinor.
  template <int N>
  REPROTUNE_HOST_DEVICE Numbers<Real, N> load(Site site, int group) const {
    const Column column = at(site, group * N);
    return Numbers<Real, N>::of([&](int i) { return column[i]; });
  }

  template <int N>
  REPROTUNE_HOST_DEVICE void store(Site site, int group, const Numbers<Real, N>& values) const {
    const Column column = at(site, group * N);
    LATTICE_UNROLLED
    for (int i = 0; i < N; ++i) column[i] = values[i];
  }
};

template <class Real>
using In = View<const Complex<Real>>;
template <class Real>
using Out = View<Complex<Real>>;

}  // namespace reprotune::lattice
