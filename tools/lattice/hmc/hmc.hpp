#pragma once

#include <cstdint>
#include <optional>

#include "lattice/files/gauge_file.hpp"
#include "lattice/hmc/flavours.hpp"

namespace reprotune::lattice {

struct HmcSettings {
  double beta = 0;
  double tau = 1;
  int steps = 20;
  /// The chain's first trajectories, which are accepted without the Metropolis test.
  std::uint32_t warmup = 0;
  std::optional<FermionSettings> fermions{};
  Tolerances tolerances{};
};

struct Trajectory {
  double deltaH = 0;
  bool tested = false;  ///< False in the warm-up.
  bool accepted = false;
  double plaquette = 0;  ///< After the Metropolis test.
  std::int64_t iterations = 0;
};

/// Hybrid Monte Carlo on a gauge field. All calls are collectives.
class Hmc {
 public:
  Hmc(LinkField& gauge, const HmcSettings& settings);

  /// Runs the trajectory that follows this position. Its result depends on the gauge field and the position alone.
  /// After `NotConverged` the field is as it was.
  Trajectory advance(const ChainPosition& position);

  // Its parts.

  /// Draws momenta and pseudofermions, and returns H. Energies stay unrounded, so that ΔH is rounded only once.
  ExactSum refresh(const ChainPosition& position);
  /// The molecular dynamics. A negative time retraces a positive one.
  void evolve(double time, int steps);
  ExactSum energy();

 private:
  ExactSum bosonicEnergy() const;

  LinkField& gauge_;
  HmcSettings settings_;
  std::optional<TwoFlavours> fermions_;
  LinkField momenta_;
  LinkField start_;
};

}  // namespace reprotune::lattice
