#include "common/job.hpp"
#include "lattice/commands/run.hpp"

// NOLINTNEXTLINE(bugprone-exception-escape): defining an option throws only if two have one name.
int main(int argc, char** argv) {
  using namespace reprotune;
  using lattice::Command;
  tools::Program program("reprotune-lattice",
                         "Lattice QCD with tuned kernels, and the same bits on any tune cache, rank count and device.");
  lattice::Request request;
  lattice::addCommands(program.app(), request);
  return tools::runJob(program, argc, argv, [&](tools::Ranks& ranks, Tuner& tuner) {
    lattice::Run run(program, request, ranks, tuner);
    if (request.command == Command::plaquette) return runPlaquette(run);
    return request.command == Command::propagator ? runPropagator(run) : runHmc(run);
  });
}
