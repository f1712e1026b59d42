#include <filesystem>
#include <limits>
#include <stdexcept>
#include <string>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "lattice/commands/run.hpp"
#include "lattice/fields/transfer.hpp"
#include "lattice/gauge/gauge.hpp"

namespace reprotune::lattice {
namespace {

std::string couplingsOf(const HmcSettings& settings) {
  const std::optional<FermionSettings>& fermions = settings.fermions;
  return fmt::format("beta={}{}", settings.beta + 0.0,
                     fermions ? fmt::format(" kappa={} csw={}", fermions->kappa, fermions->csw + 0.0) : "");
}

/// Fills the gauge field, and returns where the chain stands.
ChainPosition startChain(Run& run) {
  const Request& request = run.request();
  const StoredGauge* file = run.file();
  ChainPosition position = file != nullptr && file->chain() ? *file->chain() : ChainPosition{.seed = 1};
  position.seed = request.seed.value_or(position.seed);
  if (request.trajectories > std::numeric_limits<std::uint32_t>::max() - position.trajectories) {
    throw std::invalid_argument("a chain has at most 2^32 - 1 trajectories, and " + request.file + " would pass that");
  }
  if (request.trajectories > 0 && !request.changesCouplings && !position.couplings.empty() &&
      position.couplings != couplingsOf(request.hmc)) {
    throw std::invalid_argument(
        fmt::format("{} is of a chain with {}, but this run has {}; give the chain's "
                    "couplings, or --new-couplings to start another chain from its field",
                    request.file, position.couplings, couplingsOf(request.hmc)));
  }
  if (request.hmc.warmup > 0 && request.hmc.warmup <= position.trajectories) {
    run.say(
        fmt::format("the warm-up is over: --warmup counts from the start of the chain, which has had {} trajectories",
                    position.trajectories));
  }
  if (file == nullptr) {
    request.startsCold ? startCold(run.gauge()) : startHot(run.gauge(), position.seed);
  } else {
    run.loadFile(StoredGauge::Need::unitary);
    // Others' fields may be in single precision. Our own must keep every bit.
    if (!file->chain()) reunitarize(run.gauge());
  }
  return position;
}

void probeSaveFile(const Request& request) {
  if (std::error_code absent; request.saveEvery != 0 && std::filesystem::is_fifo(request.saveFile, absent)) {
    throw std::invalid_argument("--save-every needs a file, but " + request.saveFile +
                                " is a pipe, which takes one field");
  }
  GaugeWriter::probe(request.saveFile);
}

/// The file of `--save`. It is replaced only if it holds what this run has saved, has started from, or saves now.
class SaveFile {
 public:
  explicit SaveFile(Run& run) : run_(run), path_(run.request().saveFile) {
    if (run.file() != nullptr) known_ = run.file()->chain();
  }

  /// A collective. Returns why it has failed, or nothing.
  std::string save(const ChainPosition& position) {
    try {
      run_.ranks().onRoot([&] { setAsideAnother(position); });
    } catch (const std::exception& error) {
      return error.what();
    }
    std::string failure = saveGauge(path_, run_.gauge(), position);
    if (failure.empty()) known_ = position;
    return failure;
  }

  /// The chain goes on if this fails, since a later save may succeed.
  void checkpoint(const ChainPosition& position) {
    if (const std::string failure = save(position); !failure.empty())
      run_.say(fmt::format("warning: no checkpoint of trajectory {}: {}", position.trajectories, failure));
  }

 private:
  bool holdsThisChain(const ChainPosition& position) const {
    try {
      const GaugeFileInfo held = GaugeReader::open(path_)->info();
      if (!held.chain || held.extents != run_.gauge().lattice().geometry().whole().extents) return false;
      if (held.chain->seed != position.seed) return false;
      const std::string& couplings = held.chain->couplings;
      // Before the first trajectory, a position says nothing of the field.
      return (held.chain == known_ && (couplings.empty() || couplings == position.couplings)) ||
             (held.chain == position && position.trajectories > 0);
    } catch (const std::exception&) {
      return false;
    }
  }

  void setAsideAnother(const ChainPosition& position) const {
    namespace fs = std::filesystem;
    if (!fs::is_regular_file(path_) || fs::file_size(path_) == 0 || holdsThisChain(position)) return;
    const fs::path old = fs::canonical(path_);
    std::string kept;
    for (int number = 1; kept.empty() || fs::exists(fs::symlink_status(kept)); ++number)
      kept = fmt::format("{}.old-{}", old.native(), number);
    fs::rename(old, kept);
    run_.say(
        fmt::format("warning: {} is not the checkpoint that this chain goes on from, so it is kept as {}; to "
                    "continue a chain, name its file with --start",
                    path_.native(), kept));
  }

  Run& run_;
  std::filesystem::path path_;
  std::optional<ChainPosition> known_;
};

class ChainLog {
 public:
  explicit ChainLog(const Run& run) : run_(run) {
    for (const char* field : {"delta_h", "delta_h_hex", "plaquette", "accepted", "iterations"}) {
      report[field] = nlohmann::ordered_json::array();
    }
  }

  void add(std::uint32_t number, const Trajectory& trajectory) {
    const double deltaH = trajectory.deltaH;
    report["delta_h"].push_back(deltaH);
    report["delta_h_hex"].push_back(tools::hexFloat(deltaH));
    report["plaquette"].push_back(trajectory.plaquette);
    report["accepted"].push_back(trajectory.accepted);
    report["iterations"].push_back(trajectory.iterations);
    tested_ += trajectory.tested ? 1 : 0;
    accepted_ += trajectory.tested && trajectory.accepted ? 1 : 0;
    run_.showProgress(fmt::format("trajectory {:<6} delta H {:+.9e} {:<24} plaquette {:.12f}  {}", number, deltaH,
                                  "(" + tools::hexFloat(deltaH) + ")", trajectory.plaquette,
                                  !trajectory.accepted ? "rejected"
                                  : trajectory.tested  ? "accepted"
                                                       : "accepted as warm-up"));
  }

  /// Of the trajectories that had the Metropolis test.
  void summarize() {
    if (tested_ == 0) return;
    report["acceptance"] = static_cast<double>(accepted_) / static_cast<double>(tested_);
    run_.print(fmt::format("accepted    {} of {}", accepted_, tested_));
    if (accepted_ == 0 && tested_ >= 3)
      run_.say("no trajectory passed the test; take more --steps, or a longer --warmup");
  }

  nlohmann::ordered_json report;

 private:
  const Run& run_;
  std::size_t tested_ = 0;
  std::size_t accepted_ = 0;
};

}  // namespace

int runHmc(Run& run) {
  const Request& request = run.request();
  bool saves = !request.saveFile.empty();
  if (saves) run.ranks().onRoot([&] { probeSaveFile(request); });
  Hmc hmc(run.gauge(), request.hmc);
  ChainPosition position = startChain(run);

  SaveFile file(run);
  ChainLog log(run);
  log.report["seed"] = position.seed;
  log.report["first_trajectory"] = position.trajectories + std::int64_t{1};
  int status = tools::exitSuccess;
  try {
    for (std::uint32_t done = 1; done <= request.trajectories; ++done) {
      const Trajectory trajectory = hmc.advance(position);
      position.couplings = couplingsOf(request.hmc);
      log.add(++position.trajectories, trajectory);
      position.history += digestOfResults(position.trajectories, {trajectory.deltaH, trajectory.plaquette}).value;
      const bool due = request.saveEvery != 0 && done % request.saveEvery == 0 && done < request.trajectories;
      if (due) file.checkpoint(position);
    }
  } catch (const NotConverged& failure) {
    log.report["cause"] = failure.what();
    run.say(fmt::format("a solve of trajectory {} has not converged: {}", position.trajectories + 1, failure.what()));
    status = tools::exitNegative;
    if (saves && log.report["delta_h"].empty()) {
      saves = false;
      run.say("no trajectory is whole, so nothing is saved to " + request.saveFile);
    }
  }
  const std::string saveFailure = saves ? file.save(position) : "";

  const std::string digest =
      Digest{digestOf(run.gauge().lattice(), download(run.gauge())).value + position.history}.hex();
  log.summarize();
  log.report["digest"] = digest;
  run.print("digest      " + digest);
  run.finish(std::move(log.report));
  if (!saveFailure.empty()) throw std::runtime_error(saveFailure);
  return status;
}

}  // namespace reprotune::lattice
