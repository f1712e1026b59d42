#pragma once

#include <map>
#include <string>

#include <nlohmann/json.hpp>

#include "bench/bench.hpp"

namespace reprotune::bench {

/// Prints a table as results come: on standard output, or under `--json` on standard error.
class PrintedReport final : public Report {
 public:
  /// `earlierRun` is a file to compare with, or empty.
  PrintedReport(bool json, const std::string& earlierRun);

  void add(const Measurement& measurement) override;
  void set(const std::string& field, const nlohmann::ordered_json& value) override { object_[field] = value; }
  void skip(const std::string& what, const std::string& why) override;
  void finish() const;

 private:
  void print(const std::string& line) const;

  bool json_;
  std::map<std::string, double> earlier_;
  nlohmann::ordered_json object_;
};

}  // namespace reprotune::bench
