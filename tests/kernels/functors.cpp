#include "kernels/functors.hpp"

#include <reprotune/transform_reduce.hpp>

namespace reprotune::test {
namespace {

struct IncrementAndMoments {
  double* x;

  REPROTUNE_HOST_DEVICE std::array<double, 3> operator()(std::size_t i) const {
    x[i] += 1;
    return {x[i], x[i] * x[i], 1};
  }
};

struct Residue {
  REPROTUNE_HOST_DEVICE double operator()(std::size_t i) const { return static_cast<int>(i % 1024); }
};

}  // namespace

std::array<double, 3> incrementAndMoments(Queue& queue, std::size_t n, double* x) {
  return transformReduce(queue, {.key = {"moments"}, .updates = {{x, n}}}, n, IncrementAndMoments{x});
}

double sumOfResidues(Queue& queue, std::size_t n, Determinism level) {
  return transformReduce(queue, {.key = {"residues"}}, n, Residue{}, {.determinism = level, .pinOnMiss = true});
}

}  // namespace reprotune::test
