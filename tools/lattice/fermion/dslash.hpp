#pragma once

#include <cstdint>

#include "lattice/fields/field.hpp"

/// The hopping term of the Wilson operator, antiperiodic in time:
///
///     H ψ(x) = Σ_μ (1 - γ_μ) U_μ(x) ψ(x + μ) + (1 + γ_μ) U_μ†(x - μ) ψ(x - μ)
namespace reprotune::lattice {

constexpr double dslashFlops = 1320;

/// A copy of the gauge field for the Dslash. With 12 reals a link, the third row is computed where it is used.
template <class Real>
class Links : public Field<Real> {
 public:
  Links(Lattice& lattice, int realsEach) : Field<Real>(lattice, 2 * realsEach) {}

  int realsEach() const { return this->components() / 2; }
  /// With its ghosts.
  void load(const LinkField& gauge);
};

/// Where a matrix C at each site, the clover term or its inverse, comes in.
enum class CloverUse { onAddend, onSum };

/// What a Dslash makes of H ψ before it stores it: `C addend + scale H ψ`, or `C (addend + scale H ψ)`.
template <class Real>
struct HopOptions {
  double scale = 1;
  const Spinor<Real>* addend = nullptr;  ///< Null for zero. It must not be the output.
  const Field<Real>* clover = nullptr;   ///< On all sites; null for the identity.
  CloverUse cloverUse = CloverUse::onSum;
  bool timesGamma5 = false;  ///< Last of all.
  /// For each site, a bit for each direction whose hop is left out; null for none.
  const std::uint8_t* cuts = nullptr;
};

/// Sets `out`, on the sites of that parity, from `in` on the others. It does not communicate: the ghosts of `in` must
/// be fresh, unless every hop to one is cut.
template <class Real>
void dslash(const Links<Real>& links, Parity parity, const Spinor<Real>& in, Spinor<Real>& out,
            const HopOptions<Real>& options = {});

}  // namespace reprotune::lattice
