#include "bench/gpu_timer.hpp"

#include <memory>

#include <reprotune/cuda.cuh>

#include "bench/statistics.hpp"

namespace reprotune::bench {
namespace {

using Graph = std::unique_ptr<CUgraphExec_st, decltype(&cudaGraphExecDestroy)>;

Stream newStream() {
  cudaStream_t stream = nullptr;
  checkCuda(cudaStreamCreate(&stream), "creating a stream");
  return stream;
}

Graph capture(const GpuTimer::Contender& contender, int sets, int calls, Stream stream) {
  checkCuda(cudaStreamBeginCapture(stream, cudaStreamCaptureModeRelaxed), "starting a capture");
  for (int call = 0; call < calls; ++call) contender(call % sets);
  cudaGraph_t graph = nullptr;
  cudaGraphExec_t ready = nullptr;
  checkCuda(cudaStreamEndCapture(stream, &graph), "ending a capture");
  checkCuda(cudaGraphInstantiate(&ready, graph), "instantiating a graph");
  cudaGraphDestroy(graph);
  return {ready, cudaGraphExecDestroy};
}

}  // namespace

GpuTimer::GpuTimer()
    : tuner_({.resourcePath = "", .determinism = Determinism::exact, .backend = BackendKind::cuda}),
      queue_(tuner_, newStream()),
      cacheFiller_(backend(), 3 * backend().device().cacheBytes / sizeof(double)) {
  backend().fill({cacheFiller_.data(), cacheFiller_.size()}, 1, stream());
}

GpuTimer::~GpuTimer() { cudaStreamDestroy(stream()); }

std::vector<double> GpuTimer::microseconds(const std::vector<Contender>& contenders, int sets, int calls) {
  std::vector<Graph> graphs;
  for (const Contender& contender : contenders) {
    contender(0);
    queue_.synchronize();
    graphs.push_back(capture(contender, sets, calls, stream()));
  }
  constexpr int rounds = 11;
  std::vector<std::vector<double>> samples(graphs.size());
  for (int round = 0; round < rounds; ++round) {
    for (std::size_t i = 0; i < graphs.size(); ++i) {
      backend().digest({cacheFiller_.data(), cacheFiller_.size()}, stream());  // Reading leaves no dirty lines behind.
      const auto replay = [&] { checkCuda(cudaGraphLaunch(graphs[i].get(), stream()), "replaying a graph"); };
      samples[i].push_back(1e6 * backend().time(replay, 1, stream()) / calls);
    }
  }
  std::vector<double> medians;
  for (const std::vector<double>& each : samples) medians.push_back(median(each));
  return medians;
}

}  // namespace reprotune::bench
