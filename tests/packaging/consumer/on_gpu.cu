#include <cstdio>

#include <reprotune/transform_reduce.hpp>

struct Square {
  REPROTUNE_HOST_DEVICE double operator()(std::size_t i) const { return static_cast<double>(i * i); }
};

int main() {
  reprotune::Tuner tuner;
  reprotune::Queue queue(tuner);
  std::printf("%g\n", reprotune::transformReduce(queue, {.key = {"squares"}}, 10, Square{}));
}
