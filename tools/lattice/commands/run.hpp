#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <optional>
#include <string_view>

#include <nlohmann/json_fwd.hpp>

#include "common/program.hpp"
#include "lattice/commands/request.hpp"
#include "lattice/gauge/storage.hpp"

namespace reprotune::lattice {

/// What the commands share: the lattice of the request or of its file, a gauge field, and the output.
class Run {
 public:
  Run(const tools::Program& program, const Request& request, tools::Ranks& ranks, Tuner& tuner);

  const Request& request() const { return request_; }
  tools::Ranks& ranks() const { return lattice_.ranks(); }
  /// Null without one.
  const StoredGauge* file() const { return file_ ? &*file_ : nullptr; }
  LinkField& gauge() { return gauge_; }
  /// A collective: fills the gauge field from the file.
  GaugeAverages loadFile(StoredGauge::Need need);

  /// Rank 0 prints a line of the results for people. Under `--json` it is dropped.
  void print(std::string_view line) const;
  /// The same for a line that shows progress, which under `--json` goes to standard error.
  void showProgress(std::string_view line) const;
  /// Rank 0 prints a message on standard error.
  void say(std::string_view message) const;

  /// A collective: finalizes the tuner, and adds how the job ran to the output. Under `--json` it prints `report`.
  void finish(nlohmann::ordered_json report);

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  const tools::Program& program_;
  const Request& request_;
  std::optional<StoredGauge> file_;
  Queue queue_;
  Lattice lattice_;
  LinkField gauge_;
};

/// A digest of the numbers that were measured after that many trajectories. It adds to that of a field.
Digest digestOfResults(std::uint32_t trajectories, const std::array<double, 2>& results);

// Each returns the exit status.
int runPlaquette(Run& run);
int runPropagator(Run& run);
int runHmc(Run& run);

}  // namespace reprotune::lattice
