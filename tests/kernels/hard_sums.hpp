#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace reprotune::test {

struct HardSum {
  std::string name;
  bool isFloat;
  std::vector<double> terms;
  double total;
};

/// Sums whose totals are known by construction, each also negated and permuted.
std::vector<HardSum> constructedSums();
/// The same for the public data set; empty if it is not here.
std::vector<HardSum> publishedSums();

/// Terms that stress one mechanism or another, by seed: any spread and place of exponents, cancellation, zeros, ties.
std::vector<double> troublesomeTerms(std::uint64_t seed, bool asFloats);

}  // namespace reprotune::test
