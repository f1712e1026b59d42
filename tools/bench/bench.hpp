#pragma once

#include <functional>
#include <optional>
#include <string>

#include <nlohmann/json_fwd.hpp>

namespace CLI {
class App;
}

namespace reprotune::bench {

/// A limit on a measurement's ratio to its baseline or, without a baseline, on its value.
struct Target {
  double limit;
  bool atLeast = false;
};

/// One line of the report.
struct Measurement {
  std::string name;  ///< Unique in a run, and the same in every run, so that two runs can be compared.
  double value = 0;
  std::string unit{};
  std::string baseline{};  ///< Who else did the same work in this run; empty if nobody.
  double baselineValue = 0;
  std::optional<Target> target{};
};

/// Collects a run's results. It prints each as it comes, or all as one object under `--json`.
class Report {
 public:
  virtual ~Report() = default;

  virtual void add(const Measurement& measurement) = 0;
  /// A further top-level field of the JSON object.
  virtual void set(const std::string& field, const nlohmann::ordered_json& value) = 0;
  virtual void skip(const std::string& what, const std::string& why) = 0;
};

using Run = std::function<void(Report&)>;

/// Adds a benchmark's options to its subcommand, and returns what runs it. The list is in main.cpp.
using Define = Run (*)(CLI::App& command);

}  // namespace reprotune::bench
