#include "common/job.hpp"

#include <exception>
#include <optional>
#include <string>

#include <CLI/CLI.hpp>
#include <nlohmann/json.hpp>

namespace reprotune::tools {
namespace {

void startTuner(const Job& job, std::optional<Tuner>& tuner) {
  if (const int gpus = gpuCount(); gpus > 0) selectGpu(job.nodeRank() % gpus);
  if (job.communicator() != nullptr) {
    tuner.emplace(Options{}, *job.communicator());
  } else {
    tuner.emplace();
  }
}

}  // namespace

nlohmann::ordered_json describeJob(const Ranks& ranks, const Tuner& tuner) {
  return {{"backend", toString(tuner.backend().kind())},
          {"device", tuner.backend().device().model},
          {"ranks", ranks.size()},
          {"determinism", toString(tuner.determinism())},
          {"transport", toString(tuner.transport())},
          {"tuned", ranks.sum(static_cast<std::int64_t>(tuner.stats().tuned))},
          {"tuning_seconds", ranks.max(tuner.stats().tuningSeconds)}};
}

int runJob(Program& program, int argc, const char* const* argv, FunctionRef<int(Ranks&, Tuner&)> body) {
  std::string threads = "multiple";
  program.app()
      .add_option("--mpi-threads", threads, "The thread level to ask of MPI, which decides how ranks agree on tunings")
      ->check(CLI::IsMember({"single", "multiple"}))
      ->capture_default_str();
  // The options decide how MPI starts, and MPI decides who prints the help or a usage error.
  std::exception_ptr earlyExit;
  try {
    program.parse(argc, argv);
  } catch (const CLI::ParseError&) {
    earlyExit = std::current_exception();
  }
  const std::unique_ptr<Job> job = Job::start(threads == "multiple");

  std::optional<Tuner> tuner;
  const int status = program.guard([&] {
    if (earlyExit) {
      if (job->isRoot()) std::rethrow_exception(earlyExit);
      return exitSuccess;
    }
    try {
      startTuner(*job, tuner);
      return body(*job, *tuner);
    } catch (...) {
      if (job->electReporter()) throw;
      return exitError;
    }
  });
  // The tuner outlives the report, so that this rank's failure cannot cause others to report theirs first.
  tuner.reset();
  job->end();
  return status;
}

}  // namespace reprotune::tools
