#pragma once

#include <reprotune/exact_sum.hpp>

#include "lattice/fields/field.hpp"
#include "lattice/files/gauge_file.hpp"
#include "lattice/math/random.hpp"

/// The gauge field and its momenta. All calls are collectives, and leave the gauge field's ghosts fresh.
namespace reprotune::lattice {

/// Gives each owned number the density exp(-|z|^2). A spinor is taken to be on the even sites.
void fillGaussian(Field<double>& field, const Draw& draw);

void startCold(LinkField& gauge);
/// Links uniform on SU(3).
void startHot(LinkField& gauge, std::uint64_t seed);
/// Puts each link back into SU(3), which rounding errors make it leave.
void reunitarize(LinkField& gauge);

GaugeAverages measureAverages(const LinkField& gauge);
/// The Wilson action, without its constant: -β/3 times the sum of Re tr over the plaquettes.
ExactSum gaugeAction(const LinkField& gauge, double beta);

/// From the density exp(-kineticEnergy).
void drawMomenta(LinkField& momenta, const Draw& draw);
ExactSum kineticEnergy(const LinkField& momenta);

/// Lets the Wilson action's force act for that time.
void kickByGauge(const LinkField& gauge, double beta, double time, LinkField& momenta);
/// U = exp(time P) U
void drift(const LinkField& momenta, double time, LinkField& gauge);

}  // namespace reprotune::lattice
