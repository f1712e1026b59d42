#include <reprotune/reduce.hpp>

#include "kernels/fast_math/user.hpp"

namespace reprotune::test::user {

double exactSum(std::span<const double> terms, bool oneByOne) {
  ExactSum total;
  if (oneByOne) {
    for (const double term : terms) total.add(term);
  } else {
    total.add(terms);
  }
  return total.value();
}

template <class T>
T librarySum(Queue& queue, const Array<T>& terms, Determinism level) {
  return sum(queue, terms.size(), terms.data(), {.determinism = level});
}

template double librarySum(Queue&, const Array<double>&, Determinism);
template float librarySum(Queue&, const Array<float>&, Determinism);

}  // namespace reprotune::test::user
