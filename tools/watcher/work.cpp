#include "watcher/work.hpp"

#include <elf.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

#include "steps/memory_hash.hpp"
#include "watcher/device.hpp"

namespace reprotune::watcher {
namespace {

using steps::Action;
using steps::Address;
using steps::intern;

/// The compiler's own: the texts of printf and assert, and the tables of the mathematical functions.
bool isCompilers(std::string_view name) {
  return name.starts_with('$') || name.starts_with("__unnamed") || name.starts_with("__cudart") ||
         name.starts_with("_ZTV");
}

/// Whether it lies in the process's address space, as even the device's memory does.
bool isAddress(Address word) {
  static const auto page = static_cast<Address>(sysconf(_SC_PAGESIZE));
  unsigned char isResident = 0;
  return word >> 32U != 0 && word >> 56U == 0 &&
         mincore(reinterpret_cast<void*>(word / page * page), 1, &isResident) == 0;
}

/// Makes room for a node that is not among them.
template <class Nodes>
std::size_t placeOf(CUgraphNode node, Nodes& nodes) {
  const std::size_t index = std::ranges::find(nodes, node, [](const auto& each) { return each.first; }) - nodes.begin();
  if (index == nodes.size()) nodes.push_back({node, {}});
  return index;
}

bool isNccls(std::string_view name) {
  return name.find("ncclDevKernel") != std::string_view::npos || name.find("ncclKernel") != std::string_view::npos ||
         name.find("ncclSym") != std::string_view::npos;
}

std::string whoseInGraph(std::size_t index) { return " of kernel " + std::to_string(index + 1); }

}  // namespace

Move moveOf(const CUDA_MEMCPY3D& copy) {
  return {addressIn(copy.dstMemoryType, copy.dstHost, copy.dstDevice),
          addressIn(copy.srcMemoryType, copy.srcHost, copy.srcDevice)};
}

void WorkReader::moduleLoaded(std::span<const std::byte> elf) {
  if (elf.size() < sizeof(Elf64_Ehdr) || std::memcmp(elf.data(), ELFMAG, SELFMAG) != 0) return;
  const auto at = [&]<class T>(std::size_t offset, T record) {
    if (offset + sizeof record <= elf.size()) std::memcpy(&record, &elf[offset], sizeof record);
    return record;
  };
  const std::lock_guard lock(namesMutex_);
  const auto header = at(0, Elf64_Ehdr{});
  const auto section = [&](std::size_t index) { return at(header.e_shoff + index * header.e_shentsize, Elf64_Shdr{}); };
  const auto text = [&](std::size_t table, std::size_t offset) {
    return std::string_view(reinterpret_cast<const char*>(&elf[section(table).sh_offset + offset]));
  };
  for (std::size_t index = 0; index < header.e_shnum; ++index) {
    const Elf64_Shdr symbols = section(index);
    for (std::size_t offset = 0; symbols.sh_type == SHT_SYMTAB && offset < symbols.sh_size;
         offset += sizeof(Elf64_Sym)) {
      const auto symbol = at(symbols.sh_offset + offset, Elf64_Sym{});
      // Libraries have hundreds of empty objects, of one byte each.
      if (symbol.st_size <= 1 || symbol.st_shndx == SHN_UNDEF || symbol.st_shndx >= header.e_shnum) continue;
      const std::string_view place = text(header.e_shstrndx, section(symbol.st_shndx).sh_name);
      const std::string_view name = text(symbols.sh_link, symbol.st_name);
      if ((place.starts_with(".nv.global") || place == ".nv.constant3") && !isCompilers(name))
        variableNames_.emplace(name);
    }
  }
}

const std::vector<steps::Variable>& WorkReader::variablesOf(const detail::gpu::SeenLaunch& launch) {
  CUmodule module = nullptr;
  REPROTUNE_DRIVER(cuFuncGetModule, &module, static_cast<CUfunction>(launch.loaded()));
  const auto [known, isNew] = variables_.try_emplace(module);
  if (!isNew || module == nullptr) return known->second;
  std::unique_lock lock(namesMutex_);
  const std::set<std::string> names = variableNames_;
  lock.unlock();
  for (const std::string& name : names) {
    CUdeviceptr address = 0;
    std::size_t bytes = 0;
    if (REPROTUNE_DRIVER(cuModuleGetGlobal, &address, &bytes, module, name.c_str()) != CUDA_SUCCESS) continue;
    const bool isManaged = detail::gpu::PointerFacts(reinterpret_cast<const void*>(address)).managed;
    const steps::Area area{.begin = address,
                           .end = address + bytes,
                           .place = isManaged ? steps::Place::host : steps::Place::variable,
                           .hostMayRead = isManaged && sharesManagedMemory()};
    known->second.push_back({intern("the variable " + name), area});
  }
  return known->second;
}

steps::Value WorkReader::valueOf(std::string_view label, std::span<const std::byte> bytes) const {
  std::vector<std::uint64_t> words((bytes.size() + 7) / 8);
  std::memcpy(words.data(), bytes.data(), bytes.size());
  std::uint64_t hash = 0;
  for (std::uint64_t& word : words) {
    if (memory_.find(word) != nullptr || isAddress(word)) word = 0;
    hash = hash * steps::radix + steps::mixed(word);
  }
  return {intern(label), bytes.size(), words.size() == 1 ? words[0] : hash};
}

Work WorkReader::ofKernel(const detail::gpu::SeenLaunch& launch, const std::string& whose) {
  const char* symbol = launch.symbol;
  if (symbol == nullptr || *symbol == '\0')
    REPROTUNE_DRIVER(cuFuncGetName, &symbol, static_cast<CUfunction>(launch.loaded()));
  Work work{.name = intern(symbol != nullptr ? symbol : "a kernel without a name"),
            .shape = {launch.grid, launch.block, launch.sharedBytes},
            .variables = variablesOf(launch)};
  if (isNccls(work.name)) {
    work.action = Action::collective;
    work.unseen = intern("what NCCL's kernels write shows only when it is next read");
  } else if (detail::gpu::driverSymbol("cuFuncGetParamInfo") == nullptr) {
    work.unseen = intern("the driver is older than CUDA 12.4, and does not list a kernel's arguments");
  }
  for (const std::span<const std::byte> argument : launch.arguments()) {
    const std::string label = "argument " + std::to_string(work.values.size() + 1) + whose;
    const bool isWord = argument.size() == sizeof(Address);
    work.values.push_back(valueOf(label, argument));
    detail::visitWords(argument, [&](std::size_t offset, Address word) {
      if (memory_.find(word) != nullptr) {
        work.pointers.push_back({intern(isWord ? label : "byte " + std::to_string(offset) + " of " + label), word});
      } else {
        work.pointsElsewhere |= isWord && memory_.find(word - 1) == nullptr && isAddress(word);
      }
    });
  }
  return work;
}

void WorkReader::readGraph(CUgraphExec executable, CUgraph graph) {
  graphs_.erase(executable);
  Graph read;
  readNodes(graph, read);
  graphs_.emplace(executable, std::move(read));
}

void WorkReader::readNodes(CUgraph graph, Graph& into) {
  const auto checked = [](CUresult status) { check(status, "reading a graph"); };
  std::size_t count = 0;
  checked(REPROTUNE_DRIVER(cuGraphGetNodes, graph, nullptr, &count));
  std::vector<CUgraphNode> nodes(count);
  if (count != 0) checked(REPROTUNE_DRIVER(cuGraphGetNodes, graph, nodes.data(), &count));
  Work& others = into.others;
  for (const CUgraphNode node : nodes) {
    CUgraphNodeType type{};
    checked(REPROTUNE_DRIVER(cuGraphNodeGetType, node, &type));
    if (type == CU_GRAPH_NODE_TYPE_KERNEL) {
      CUDA_KERNEL_NODE_PARAMS kernel{};
      checked(REPROTUNE_DRIVER(cuGraphKernelNodeGetParams, node, &kernel));
      into.kernels.emplace_back(node, ofKernel(launchOfNode(kernel), whoseInGraph(into.kernels.size())));
    } else if (type == CU_GRAPH_NODE_TYPE_MEMCPY) {
      CUDA_MEMCPY3D copy{};
      checked(REPROTUNE_DRIVER(cuGraphMemcpyNodeGetParams, node, &copy));
      into.moves.emplace_back(node, moveOf(copy));
    } else if (type == CU_GRAPH_NODE_TYPE_MEMSET) {
      CUDA_MEMSET_NODE_PARAMS fill{};
      checked(REPROTUNE_DRIVER(cuGraphMemsetNodeGetParams, node, &fill));
      into.moves.emplace_back(node, Move{fill.dst});
    } else if (type == CU_GRAPH_NODE_TYPE_GRAPH) {
      CUgraph child = nullptr;
      checked(REPROTUNE_DRIVER(cuGraphChildGraphNodeGetGraph, node, &child));
      readNodes(child, into);
    } else if (type == CU_GRAPH_NODE_TYPE_CONDITIONAL) {
      others.unseen = intern("the driver does not show what a graph's conditional node holds");
    } else if (type != CU_GRAPH_NODE_TYPE_EMPTY) {
      others.unrepeatable = intern("the graph allocates, signals or calls the host, so it cannot be replayed");
    }
  }
}

void WorkReader::updateKernel(CUgraphExec executable, CUgraphNode node, const detail::gpu::SeenLaunch& launch) {
  Graph& graph = graphOf(executable);
  const std::size_t index = placeOf(node, graph.kernels);
  graph.kernels[index].second = ofKernel(launch, whoseInGraph(index));
  graph.whole = {};
}

void WorkReader::updateMove(CUgraphExec executable, CUgraphNode node, const Move& move) {
  Graph& graph = graphOf(executable);
  graph.moves[placeOf(node, graph.moves)].second = move;
  graph.whole = {};
}

void WorkReader::updateChild(CUgraphExec executable) {
  Graph& graph = graphOf(executable);
  graph.others.unseen = intern("a child graph was replaced after the graph was instantiated");
  graph.whole = {};
}

WorkReader::Graph& WorkReader::graphOf(CUgraphExec executable) {
  const auto [known, isNew] = graphs_.try_emplace(executable);
  if (isNew) known->second.others.unseen = intern("the graph could not be read");
  return known->second;
}

const Work& WorkReader::ofGraph(CUgraphExec executable) {
  Graph& graph = graphOf(executable);
  Work& whole = graph.whole;
  if (!whole.name.empty()) return whole;
  whole = {.action = Action::graph, .unseen = graph.others.unseen, .unrepeatable = graph.others.unrepeatable};
  std::string names;
  std::set<Address> variables;
  for (const auto& [node, kernel] : graph.kernels) {
    names.append(names.empty() ? "" : "\n").append(kernel.name);
    whole.values.insert(whole.values.end(), kernel.values.begin(), kernel.values.end());
    whole.pointers.insert(whole.pointers.end(), kernel.pointers.begin(), kernel.pointers.end());
    for (const steps::Variable& variable : kernel.variables) {
      if (variables.insert(variable.area.begin).second) whole.variables.push_back(variable);
    }
    whole.pointsElsewhere |= kernel.pointsElsewhere;
    if (!kernel.unseen.empty()) whole.unseen = kernel.unseen;
  }
  int count = 0;
  for (const auto& [node, move] : graph.moves) {
    const std::string which = " of copy or fill " + std::to_string(++count);
    whole.pointers.push_back({intern("the source" + which), move.from});
    whole.pointers.push_back({intern("the target" + which), move.to});
    if (memory_.find(move.to) != nullptr) continue;
    whole.copiedOut.push_back(move.from);
    whole.unrepeatable = intern("the graph copies to memory that cannot be restored");
  }
  whole.name = intern(names.empty() ? "no kernels" : names);
  return whole;
}

}  // namespace reprotune::watcher
