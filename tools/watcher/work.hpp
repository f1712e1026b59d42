#pragma once

#include <map>
#include <mutex>
#include <set>
#include <string>
#include <vector>

#include "steps/memory_map.hpp"
#include "tune/backend/cuda/driver_call.hpp"
#include "tune/backend/seen_launch.hpp"

namespace reprotune::watcher {

/// A kernel with its arguments, or a graph of them.
struct Work {
  steps::Action action = steps::Action::launch;
  steps::Text name{};
  steps::Shape shape{};
  std::vector<steps::Value> values{};
  std::vector<steps::Pointer> pointers{};
  std::vector<steps::Variable> variables{};
  std::vector<steps::Address> copiedOut{};  ///< Pointers from which a graph copies to ordinary host memory.
  bool pointsElsewhere = false;             ///< An argument is an address in none of the allocations.
  steps::Text unseen{};                     ///< Why its memory cannot be compared.
  steps::Text unrepeatable{};               ///< Why it must not be replayed.
};

/// A graph's copy or fill.
struct Move {
  steps::Address to = 0, from = 0;
};

Move moveOf(const CUDA_MEMCPY3D& copy);

/// Of one side of a copy of rows.
inline steps::Address addressIn(CUmemorytype type, const void* onHost, CUdeviceptr onDevice) {
  return type == CU_MEMORYTYPE_HOST ? reinterpret_cast<steps::Address>(onHost) : static_cast<steps::Address>(onDevice);
}

/// Reads launches and graphs. It keeps what the driver shows only once: a module's variables, and a graph's nodes.
class WorkReader {
 public:
  explicit WorkReader(const steps::MemoryMap& memory) : memory_(memory) {}

  /// Takes a module's binary. The driver holds its own locks meanwhile, so this alone may be called without the
  /// watcher's.
  void moduleLoaded(std::span<const std::byte> elf);
  void modulesUnloaded() { variables_.clear(); }

  /// The bytes without the addresses among them, which differ from run to run.
  steps::Value valueOf(std::string_view label, std::span<const std::byte> bytes) const;
  /// `whose` is added to the labels.
  Work ofKernel(const detail::gpu::SeenLaunch& launch, const std::string& whose = "");

  /// For a graph that has been instantiated, or has updated another.
  void readGraph(CUgraphExec executable, CUgraph graph);
  void updateKernel(CUgraphExec executable, CUgraphNode node, const detail::gpu::SeenLaunch& launch);
  void updateMove(CUgraphExec executable, CUgraphNode node, const Move& move);
  /// Its launches go unseen from then on.
  void updateChild(CUgraphExec executable);
  void forgetGraph(CUgraphExec executable) { graphs_.erase(executable); }
  const Work& ofGraph(CUgraphExec executable);

 private:
  struct Graph {
    std::vector<std::pair<CUgraphNode, Work>> kernels;
    std::vector<std::pair<CUgraphNode, Move>> moves;
    Work others;  ///< What its other nodes rule out.
    Work whole;   ///< Without a name until it is needed.
  };

  const std::vector<steps::Variable>& variablesOf(const detail::gpu::SeenLaunch& launch);
  Graph& graphOf(CUgraphExec executable);
  void readNodes(CUgraph graph, Graph& into);

  const steps::MemoryMap& memory_;
  std::mutex namesMutex_;
  std::set<std::string> variableNames_;  ///< Of all modules.
  std::map<CUmodule, std::vector<steps::Variable>> variables_;
  std::map<CUgraphExec, Graph> graphs_;
};

/// For the parameters of a graph's kernel node, in any of their versions.
template <class Parameters>
detail::gpu::SeenLaunch launchOfNode(const Parameters& node) {
  void* function = node.func;
  if constexpr (requires { node.kern; }) function = function != nullptr ? function : node.kern;
  return {nullptr,
          function,
          {node.gridDimX, node.gridDimY, node.gridDimZ},
          {node.blockDimX, node.blockDimY, node.blockDimZ},
          node.sharedMemBytes,
          nullptr,
          node.kernelParams,
          node.extra};
}

}  // namespace reprotune::watcher
