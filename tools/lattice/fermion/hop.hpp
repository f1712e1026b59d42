#pragma once

#include <cstdint>
#include <type_traits>

#include "lattice/fields/view.hpp"
#include "lattice/math/hermitian.hpp"
#include "lattice/math/spin.hpp"

/// The Dslash at one site.
namespace reprotune::lattice {

/// For data that a kernel reads once. A GPU evicts them first, which keeps the spinors, read eight times, in its
/// caches.
template <int N, class Real>
REPROTUNE_HOST_DEVICE inline Numbers<Real, N> loadOnce(In<Real> field, Site site, int group) {
#ifdef __CUDA_ARCH__
  using Pair = std::conditional_t<sizeof(Real) == 8, double2, float2>;
  const auto column = field.at(site, group * N);
  return Numbers<Real, N>::of([&](int i) {
    const Pair pair = __ldcs(reinterpret_cast<const Pair*>(&column[i]));
    return Complex<Real>{pair.x, pair.y};
  });
#else
  return field.template load<N>(site, group);
#endif
}

/// The matrix has one block for each chirality, upper + lower and upper - lower.
template <class Real>
REPROTUNE_HOST_DEVICE inline SiteSpinor<Real> timesClover(In<Real> clover, Site site, const SiteSpinor<Real>& psi) {
  const HalfSpinor<Real> plus = loadOnce<18>(clover, site, 0) * (psi.upper + psi.lower);
  const HalfSpinor<Real> minus = loadOnce<18>(clover, site, 1) * (psi.upper - psi.lower);
  return {Real{0.5} * (plus + minus), Real{0.5} * (plus - minus)};
}

/// Finds the neighbours of the sites of one parity. It computes them, since a table would add 32 bytes to each site's
/// traffic, and looks up only ghosts.
struct Stencil {
  Site extents[4];  ///< That of x is halved.
  Site strides[4];
  Site parity;
  unsigned splitAxes;  ///< A bit for each.
  const Site* table;   ///< `SiteMap::neighbours`, from this parity's first site.
  Site halfStride;

  struct Place {
    Site site;
    Site coordinates[4];
    bool oddX;
  };

  REPROTUNE_HOST_DEVICE Place placeOf(Site site) const {
    const Site row = site / extents[0], plane = row / extents[1], t = plane / extents[2];
    const Site y = row - plane * extents[1], z = plane - t * extents[2];
    return {site, {site - row * extents[0], y, z, t}, (y + z + t + parity) % 2 != 0};
  }

  /// Along x, every other step keeps the index.
  template <int Mu, bool Forward>
  REPROTUNE_HOST_DEVICE bool moves(const Place& place) const {
    return Mu != 0 || place.oddX == Forward;
  }

  template <int Mu, bool Forward>
  REPROTUNE_HOST_DEVICE bool leavesBox(const Place& place) const {
    return moves<Mu, Forward>(place) && place.coordinates[Mu] == (Forward ? extents[Mu] - 1 : 0);
  }

  template <int Mu, bool Forward>
  REPROTUNE_HOST_DEVICE Site neighbour(const Place& place) const {
    const bool leaves = leavesBox<Mu, Forward>(place);
    if (leaves && (splitAxes >> Mu & 1U) != 0) {
      return table[std::size_t{2} * halfStride * (2 * Mu + !Forward) + place.site] - (1 - parity) * halfStride;
    }
    const Site step = leaves ? strides[Mu] * (1 - extents[Mu]) : moves<Mu, Forward>(place) ? strides[Mu] : 0;
    return Forward ? place.site + step : place.site - step;
  }
};

/// Hops add in a fixed order of directions, whichever of them cross to another rank.
template <class Real, int LinkReals>
struct Hop {
  /// That is 128 registers in float and 255 in double: the most threads that do not spill.
  static constexpr int maxBlockThreads = sizeof(Real) == 4 ? 512 : 256;

  Stencil stencil;
  In<Real> linksHere;
  In<Real> linksThere;
  In<Real> in;
  /// The factor 2 of a hop in time, forward and backward out of the box. It is -2 where the lattice ends.
  Real timeFactors[2];
  const std::uint8_t* cuts;
  Real scale;
  In<Real> addend;
  In<Real> addendClover;
  In<Real> sumClover;
  int upperGoesTo;  ///< The half of `out`: 1 multiplies by γ5.
  Out<Real> out;

  REPROTUNE_HOST_DEVICE static MatrixOf<Real> loadLink(In<Real> links, Site site, int mu) {
    const auto stored = loadOnce<LinkReals / 2>(links, site, mu);
    auto link = MatrixOf<Real>::of([&](int i) { return i < LinkReals / 2 ? stored[i] : Complex<Real>{}; });
    if constexpr (LinkReals == 12) completeRows(link);
    return link;
  }

  template <int Mu, bool Forward>
  REPROTUNE_HOST_DEVICE void addHop(const Stencil::Place& place, unsigned cut, SiteSpinor<Real>& sum) const {
    constexpr int sign = Forward ? -1 : 1;
    const Site next = stencil.neighbour<Mu, Forward>(place);
    // A cut hop reads the zero site. Without branches, the loads of all hops can be in flight together.
    const Site source = (cut >> (2 * Mu + !Forward) & 1U) != 0 ? stencil.halfStride - 1 : next;
    auto h = project<Mu, sign>(SiteSpinor<Real>{in.template load<6>(source, 0), in.template load<6>(source, 1)});
    if constexpr (Mu == timeAxis) h = (stencil.leavesBox<Mu, Forward>(place) ? timeFactors[!Forward] : Real{2}) * h;
    if constexpr (Forward) {
      addExpanded<Mu, sign>(loadLink(linksHere, place.site, Mu) * h, sum);
    } else {
      addExpanded<Mu, sign>(adjoint(loadLink(linksThere, next, Mu)) * h, sum);
    }
  }

  template <int... Mu>
  REPROTUNE_HOST_DEVICE SiteSpinor<Real> sumHops(const Stencil::Place& place) const {
    const unsigned cut = cuts != nullptr ? cuts[place.site] : 0;
    SiteSpinor<Real> sum{};
    ((addHop<Mu, true>(place, cut, sum), addHop<Mu, false>(place, cut, sum)), ...);
    return {scale * sum.upper, scale * sum.lower};
  }

  REPROTUNE_HOST_DEVICE void operator()(std::size_t i) const {
    const auto site = static_cast<Site>(i);
    SiteSpinor<Real> sum = sumHops<0, 1, 2, 3>(stencil.placeOf(site));
    if (addend.data != nullptr) {
      SiteSpinor<Real> term{loadOnce<6>(addend, site, 0), loadOnce<6>(addend, site, 1)};
      if (addendClover.data != nullptr) term = timesClover(addendClover, site, term);
      sum = {sum.upper + term.upper, sum.lower + term.lower};
    }
    if (sumClover.data != nullptr) sum = timesClover(sumClover, site, sum);
    out.store(site, upperGoesTo, sum.upper);
    out.store(site, 1 - upperGoesTo, sum.lower);
  }
};

}  // namespace reprotune::lattice
