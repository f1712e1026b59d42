#pragma once

#include "lattice/fields/field.hpp"
#include "lattice/math/su3.hpp"

namespace reprotune::lattice {

constexpr double linkFieldBytes = 4 * sizeof(Matrix);  ///< For each site.

/// Follows paths through a gauge field. From an owned site, they may go one step along each of two axes.
struct Paths {
  SiteMap sites;
  In<double> links;

  explicit Paths(const LinkField& gauge) : sites(gauge.lattice().sites()), links(gauge.view()) {}

  /// Moves `site` one step, and returns the link that it went along.
  REPROTUNE_HOST_DEVICE Matrix walk(Site& site, int direction) const {
    const Site from = site;
    site = sites.step(from, direction);
    return direction % 2 == 0 ? links.load<9>(from, direction / 2) : adjoint(links.load<9>(site, direction / 2));
  }

  /// The three steps `across`, `back`, and against `across`.
  REPROTUNE_HOST_DEVICE Matrix staple(Site site, int across, int back) const {
    Matrix product = walk(site, across);
    product = product * walk(site, back);
    return product * walk(site, opposite(across));
  }

  REPROTUNE_HOST_DEVICE Matrix plaquette(Site site, int first, int second) const {
    const Matrix link = walk(site, first);
    return link * staple(site, second, opposite(first));
  }
};

/// Every force is applied by this. The links move as dU/dt = P U, for momenta P in su(3) with the energy |P|^2. If the
/// action changes by Re tr(Ω `gradient`) when a link changes by Ω U, then dP/dt is half of the gradient's su(3) part.
REPROTUNE_HOST_DEVICE inline void kickLink(Out<double> momenta, Site site, int mu, double time,
                                           const Matrix& gradient) {
  momenta.store(site, mu, momenta.load<9>(site, mu) + time / 2 * algebraPart(gradient));
}

/// Kicks a site's links by a gradient that is each link times its six staples. `staple(ahead, mu, across)` leads from
/// the link's end back to its start.
template <class Staple>
REPROTUNE_HOST_DEVICE void kickByStaples(const Paths& paths, Out<double> momenta, Site site, double time,
                                         const Staple& staple) {
  LATTICE_ROLLED
  for (int mu = 0; mu < 4; ++mu) {
    const Site ahead = paths.sites.step(site, forward(mu));
    Matrix staples{};
    LATTICE_ROLLED
    for (int across = 0; across < directions; ++across) {
      if (across / 2 != mu) staples = staples + staple(ahead, mu, across);
    }
    kickLink(momenta, site, mu, time, paths.links.load<9>(site, mu) * staples);
  }
}

}  // namespace reprotune::lattice
