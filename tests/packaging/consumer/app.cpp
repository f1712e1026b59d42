#include <cstdio>
#include <vector>

#include <reprotune/reprotune.hpp>

int main() {
  reprotune::Tuner tuner;
  reprotune::Queue queue(tuner);
  const reprotune::Array<double> x(tuner.backend(), std::vector{1e100, 42.0, -1e100});
  std::printf("%g\n", reprotune::sum(queue, x.size(), x.data()));
}
