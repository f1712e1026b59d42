#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "solve/host_matrix.hpp"

namespace CLI {
class App;
}

namespace reprotune::solve {

/// The command line.
struct Request {
  std::string matrixFile;
  Index poissonSide = 0;  ///< 0 where there is a file.
  std::string rhs = "ones";
  std::string solver = "cg";
  double tolerance = 1e-8;
  std::optional<std::int64_t> maxIterations;
  std::string outFile;
  int blocks = 8;
  int restart = 20;
  std::vector<double> shifts;

  bool isGcr() const { return solver == "gcr"; }
  bool isMultishift() const { return solver == "multishift"; }
  bool rhsIsFile() const { return rhs != "ones" && rhs != "point"; }
};

/// Has `app` fill in `request`, and check it, when it parses.
void addOptions(CLI::App& app, Request& request);

}  // namespace reprotune::solve
