#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include "lattice/commands/run.hpp"

namespace reprotune::lattice {

int runPropagator(Run& run) {
  const FermionSettings& fermions = run.request().fermions;
  const PropagatorSettings& settings = run.request().propagator;
  run.loadFile(StoredGauge::Need::unitary);
  const Propagator propagator = computePropagator(run.gauge(), fermions, settings);
  const krylov::Result& result = propagator.result;

  nlohmann::ordered_json report{{"converged", result.converged()},
                                {"outcome", toString(result.outcome)},
                                {"iterations", result.iterations},
                                {"residual", result.residual},
                                {"residual_hex", tools::hexFloat(result.residual)},
                                {"correlator", propagator.pion},
                                {"digest", propagator.digest.hex()},
                                {"solver", toString(fermions.method)},
                                {"precision", toString(fermions.precision)}};
  if (!result.converged()) {
    report["cause"] = result.cause;
    run.say("not converged: " + result.cause);
  }
  for (std::size_t t = 0; t < propagator.pion.size(); ++t) {
    run.print(fmt::format("pion {:<6} {:.12e} ({:a})", t, propagator.pion[t], propagator.pion[t]));
  }
  run.print(fmt::format("solver      {} in {} precision: {} after {} iterations", toString(fermions.method),
                        toString(fermions.precision), result.converged() ? "converged" : "not converged",
                        result.iterations));
  run.print(fmt::format("residual    {:.3e} ({:a})", result.residual, result.residual));
  for (std::size_t i = 0; i < propagator.shiftResiduals.size(); ++i) {
    report["shifts"].push_back({{"shift", settings.shifts[i]}, {"residual", propagator.shiftResiduals[i]}});
    run.print(fmt::format("            {:.3e} for the shift {}", propagator.shiftResiduals[i], settings.shifts[i]));
  }
  run.print("digest      " + propagator.digest.hex());
  run.finish(std::move(report));
  return result.converged() ? tools::exitSuccess : tools::exitNegative;
}

}  // namespace reprotune::lattice
