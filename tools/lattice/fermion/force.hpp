#pragma once

#include "lattice/fermion/clover.hpp"
#include "lattice/fields/field.hpp"

/// The force of two flavours. With Q = γ5 M, let x = Q^-2 φ and y = Q x on the even sites, and extend each to the odd
/// sites so that D vanishes on them there. The action φ† Q^-2 φ - 2 log det A_odd then changes by
///
///     -2 Re y† γ5 δD x - 2 tr(A^-1 δA)_odd,   where D = A - κ H.
namespace reprotune::lattice {

/// The part from δH. The ghosts of x and y must be fresh.
void kickByHops(const LinkField& gauge, double kappa, const FullSpinor& x, const FullSpinor& y, double time,
                LinkField& momenta);

/// A collective: the part from δA.
void kickByClover(const LinkField& gauge, Clover& clover, const FullSpinor& x, const FullSpinor& y, double time,
                  LinkField& momenta);

}  // namespace reprotune::lattice
