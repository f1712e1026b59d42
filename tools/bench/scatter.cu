// Reproducible scatter-add beside float atomics and PyTorch, and the other kernels with many results beside one sum.

#include <algorithm>
#include <random>
#include <string>

#include <reprotune/cuda.cuh>
#include <reprotune/extremum.hpp>
#include <reprotune/reduce.hpp>
#include <reprotune/scatter.hpp>
#include <reprotune/segmented_sum.hpp>

#include "bench/gpu_benchmarks.hpp"
#include "bench/gpu_timer.hpp"

namespace reprotune::bench {
namespace {

constexpr int inputSets = 2;  // Each is larger than the cache.
constexpr int callsEachGraph = 4;

/// A thread for each term, and no check of the indices.
__global__ void addAtomically(const std::int64_t* index, const float* x, float* out, unsigned width, unsigned terms) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < terms) atomicAdd(&out[index[i / width] * width + i % width], x[i]);
}

template <class T, class Distribution>
Array<T> drawn(Backend& backend, std::size_t n, Distribution distribution) {
  std::mt19937_64 generator(n);
  std::vector<T> values(n);
  for (T& value : values) value = distribution(generator);
  return {backend, values};
}

struct ScatterRow {
  ScatterShape shape;
  std::optional<Target> toAtomics, toTorch;
};

void measureRow(GpuTimer& timer, Report& report, const ScatterRow& row, const Array<float>& pool,
                const std::map<std::string, double>& torchTimes) {
  const ScatterShape& shape = row.shape;
  const auto width = static_cast<unsigned>(shape.width), terms = static_cast<unsigned>(shape.count * width);
  const auto indices = drawn<std::int64_t>(timer.backend(), inputSets * shape.count,
                                           std::uniform_int_distribution<std::int64_t>(0, shape.slots - 1));
  auto out = drawn<float>(timer.backend(), shape.slots * width, std::normal_distribution<float>());
  const auto index = [&](int set) { return indices.data() + set * shape.count; };
  const auto x = [&](int set) { return pool.data() + std::size_t{terms} * set; };
  ScatterWorkspace workspace(timer.queue());
  std::vector<ScatterPlan> plans;
  for (int set = 0; set < inputSets; ++set) plans.emplace_back(timer.queue(), shape.count, shape.slots, index(set));

  const std::vector<double> times = timer.microseconds(
      {[&](int set) { workspace.add(shape, index(set), x(set), out.data()); },
       [&](int set) { plans[set].add(x(set), out.data(), width); },
       [&](int set) {
         addAtomically<<<(terms + 255) / 256, 256, 0, timer.stream()>>>(index(set), x(set), out.data(), width, terms);
         checkCudaLaunch();
       }},
      inputSets, callsEachGraph);
  workspace.check();

  const std::string size =
      std::to_string(shape.count) + "x" + std::to_string(width) + " into " + std::to_string(shape.slots);
  const std::string name = "f32 scatter-add, " + size;
  report.add({name, times[0], "us", "atomics", times[2], row.toAtomics});
  report.add({name + ", planned", times[1], "us", "atomics", times[2]});
  if (const auto torch = torchTimes.find(size); torch != torchTimes.end()) {
    report.add({name + ", beside PyTorch", times[0], "us", "PyTorch deterministic", torch->second, row.toTorch});
  } else {
    report.skip(name + ", beside PyTorch", "give --torch the output of tools/bench/torch_scatter.py");
  }
}

}  // namespace

void measureScatter(Report& report, const std::map<std::string, double>& torchTimes) {
  GpuTimer timer;
  const auto pool = drawn<float>(timer.backend(), inputSets << 25, std::normal_distribution<float>());
  const ScatterRow rows[] = {
      {{1 << 24, 1 << 20}, Target{4}, {}}, {{1 << 24, 16}, Target{1}, {}}, {{65536, 30000, 512}, {}, Target{1}}};
  for (const ScatterRow& row : rows) measureRow(timer, report, row, pool, torchTimes);
}

void measureSegments(Report& report) {
  constexpr std::size_t n = 1 << 25;
  GpuTimer timer;
  Queue& queue = timer.queue();
  const auto pool = drawn<float>(timer.backend(), inputSets * n, std::normal_distribution<float>());
  Array<float> sums(timer.backend(), n / 16);
  Array<Extremum<float>> greatest(timer.backend(), 1);
  const auto beside = [&](const std::string& name, const GpuTimer::Contender& contender) {
    const auto whole = [&](int set) { sum(queue, n, pool.data() + set * n, Destination(sums.data())); };
    const std::vector<double> times = timer.microseconds({contender, whole}, inputSets, callsEachGraph);
    report.add({name, times[0], "us", "one exact sum", times[1]});
  };
  for (const std::size_t length : {16, 256, 8192, 1 << 23}) {
    beside("f32 batched sums, " + std::to_string(n / length) + " of " + std::to_string(length),
           [&](int set) { batchedSum(queue, n / length, length, length, pool.data() + set * n, sums.data()); });
  }
  beside("f32 maximum with index, 2^25",
         [&](int set) { extremumInto(queue, Extreme::greatest, n, pool.data() + set * n, greatest.data()); });
}

}  // namespace reprotune::bench
