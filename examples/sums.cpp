// Sums one ill-conditioned vector, on either backend. Under REPROTUNE_DETERMINISM=replay the result depends on what
// tuning chose, and only the cache repeats it. Under the default, exact, it depends on nothing.

#include <cmath>
#include <cstdio>
#include <random>
#include <vector>

#include <reprotune/reduce.hpp>

#include "example.hpp"

namespace {

/// Neighbours of up to 1e8 that cancel to about 1e-6.
std::vector<double> illConditioned(std::size_t n) {
  std::mt19937_64 generator(1);
  // The standard fixes the generator's bits, but not those of its distributions.
  const auto uniform = [&] { return static_cast<double>(generator() >> 11U) * 0x1p-53; };
  std::vector<double> terms(n);
  for (std::size_t i = 0; i < n; ++i) terms[i] = i % 2 == 0 ? 1e8 * uniform() : 2e-6 * uniform() - terms[i - 1];
  return terms;
}

const char* howDecided(const reprotune::TunerStats& stats) {
  return stats.tuned != 0 ? "tuned now" : stats.cached + stats.adopted != 0 ? "from the cache" : "the default";
}

}  // namespace

int main() {
  return example::run([] {
    const std::vector<double> terms = illConditioned(1U << 20U);

    reprotune::Tuner tuner;
    reprotune::Queue queue(tuner);
    const reprotune::Array<double> x(tuner.backend(), terms);
    const double total = reprotune::sum(queue, x.size(), x.data());

    reprotune::ExactSum truth;
    for (const double term : terms) truth.add(term);
    const double error = total - truth.value();
    const bool exact = tuner.determinism() == reprotune::Determinism::exact;
    example::expect(std::abs(error) <= (exact ? 0 : 1e-14 * 1e8 * static_cast<double>(x.size())), "the sum is right");

    std::printf("sum %a %.17g\n", total, total);
    std::fflush(stdout);
    std::fprintf(stderr, "determinism %s on %s, launch shape %s, error %.2g\n", toString(tuner.determinism()).data(),
                 tuner.backend().device().model.c_str(), howDecided(tuner.stats()), error);
  });
}
