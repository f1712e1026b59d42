#pragma once

#include <cstdint>

#include "lattice/fields/box.hpp"

namespace reprotune::lattice {

enum class Method { cg, multishift, gcr };
enum class Precision { full, mixed };

/// The fermions' operator, and how it is inverted.
struct FermionSettings {
  double kappa = 0;
  double csw = 0;
  int linkReals = 18;
  Method method = Method::cg;
  Precision precision = Precision::full;
  std::int64_t maxIterations = 10'000;
  // For GCR.
  int restart = 16;
  Coordinates block{4, 4, 4, 4};
  int sweeps = 2;
};

}  // namespace reprotune::lattice
