#include "watcher/calls.hpp"

#include <cstring>

namespace reprotune::watcher {
namespace {

using detail::gpu::SeenLaunch;
using steps::Address;
using steps::Area;
using steps::Place;
using Handlers = std::map<std::string, Handler, std::less<>>;

/// Declares the handler of one function, in which `p` is its parameters.
#define ON(function)                                                                   \
  add<function##_params>(handlers, #function) = [=]([[maybe_unused]] const Call& call, \
                                                    [[maybe_unused]] const function##_params& p)

template <class Parameters>
struct Entry {
  Handler& handler;

  template <class Body>
  void operator=(Body body) const {  // NOLINT(misc-unconventional-assign-operator): it only ends a declaration.
    handler = [body](const Call& call) { body(call, *static_cast<const Parameters*>(call.data.functionParams)); };
  }
};

template <class Parameters>
Entry<Parameters> add(Handlers& handlers, const char* name) {
  return {handlers[name]};
}

Address addressOf(const void* pointer) { return reinterpret_cast<Address>(pointer); }

/// A call that names no stream works on the default one.
template <class Parameters>
CUstream streamOf(const Call& call, const Parameters& p) {
  if constexpr (requires { p.hStream; }) return detail::gpu::streamOf(call.data, p.hStream);
  return detail::gpu::streamOf(call.data, nullptr);
}

/// Work that is being captured does not run yet, and the legacy stream refuses work during another's capture.
bool runsNow(CUstream stream) {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  return REPROTUNE_DRIVER(cuStreamIsCapturing, stream, &status) == CUDA_SUCCESS &&
         status == CU_STREAM_CAPTURE_STATUS_NONE;
}

void addLaunches(Handlers& handlers) {
  const auto launch = [](const Call& call, FunctionRef<CUresult(const SeenLaunch&)> repeat) {
    const SeenLaunch seen = detail::gpu::launchOf(call.id, call.data);
    if (!call.enters()) return call.watcher.endStep(call.hasSucceeded(), [&] { return repeat(seen); });
    if (!runsNow(seen.stream)) return;
    {
      const Unlocked unlocked;
      seen.loaded();  // The first time, this may wait for the whole context.
    }
    call.watcher.beginLaunch(call.watcher.reader.ofKernel(seen), seen.stream);
  };
  ON(cuLaunchKernel) {
    launch(call, [&](const SeenLaunch& s) {
      return REPROTUNE_DRIVER(cuLaunchKernel, p.f, s.grid.x, s.grid.y, s.grid.z, s.block.x, s.block.y, s.block.z,
                              s.sharedBytes, s.stream, s.parameters, s.extra);
    });
  };
  ON(cuLaunchCooperativeKernel) {
    launch(call, [&](const SeenLaunch& s) {
      return REPROTUNE_DRIVER(cuLaunchCooperativeKernel, p.f, s.grid.x, s.grid.y, s.grid.z, s.block.x, s.block.y,
                              s.block.z, s.sharedBytes, s.stream, s.parameters);
    });
  };
  ON(cuLaunchKernelEx) {
    launch(call, [&](const SeenLaunch& s) {
      CUlaunchConfig config = *p.config;
      config.hStream = s.stream;
      return REPROTUNE_DRIVER(cuLaunchKernelEx, &config, p.f, s.parameters, s.extra);
    });
  };
  ON(cuGraphLaunch) {
    const CUstream stream = streamOf(call, p);
    const auto repeat = [&] { return REPROTUNE_DRIVER(cuGraphLaunch, p.hGraph, stream); };
    if (!call.enters()) return call.watcher.endStep(call.hasSucceeded(), repeat);
    if (runsNow(stream)) call.watcher.beginLaunch(Work(call.watcher.reader.ofGraph(p.hGraph)), stream);
  };
}

void addGraphs(Handlers& handlers) {
  const auto made = [](const Call& call, const auto& p) {
    if (call.hasSucceeded()) call.watcher.reader.readGraph(*p.phGraphExec, p.hGraph);
  };
  ON(cuGraphInstantiate_v2) { made(call, p); };
  ON(cuGraphInstantiateWithFlags) { made(call, p); };
  ON(cuGraphInstantiateWithParams) { made(call, p); };
  // The forms without a suffix are those that programs built with CUDA 11 call.
  const auto replaced = [](const Call& call, const auto& p) {
    if (call.hasSucceeded()) call.watcher.reader.readGraph(p.hGraphExec, p.hGraph);
  };
  ON(cuGraphExecUpdate) { replaced(call, p); };
  ON(cuGraphExecUpdate_v2) { replaced(call, p); };
  const auto kernelSet = [](const Call& call, const auto& p) {
    if (call.hasSucceeded()) call.watcher.reader.updateKernel(p.hGraphExec, p.hNode, launchOfNode(*p.nodeParams));
  };
  ON(cuGraphExecKernelNodeSetParams) { kernelSet(call, p); };
  ON(cuGraphExecKernelNodeSetParams_v2) { kernelSet(call, p); };
  ON(cuGraphExecChildGraphNodeSetParams) {
    if (call.hasSucceeded()) call.watcher.reader.updateChild(p.hGraphExec);
  };
  ON(cuGraphExecNodeSetParams) {
    if (!call.hasSucceeded()) return;
    const CUgraphNodeParams& node = *p.nodeParams;
    WorkReader& reader = call.watcher.reader;
    if (node.type == CU_GRAPH_NODE_TYPE_KERNEL) reader.updateKernel(p.hGraphExec, p.hNode, launchOfNode(node.kernel));
    if (node.type == CU_GRAPH_NODE_TYPE_MEMCPY)
      reader.updateMove(p.hGraphExec, p.hNode, moveOf(node.memcpy.copyParams));
    if (node.type == CU_GRAPH_NODE_TYPE_MEMSET) reader.updateMove(p.hGraphExec, p.hNode, {node.memset.dst});
    if (node.type == CU_GRAPH_NODE_TYPE_GRAPH) reader.updateChild(p.hGraphExec);
  };
  ON(cuGraphExecMemcpyNodeSetParams) {
    if (call.hasSucceeded()) call.watcher.reader.updateMove(p.hGraphExec, p.hNode, moveOf(*p.copyParams));
  };
  ON(cuGraphExecMemsetNodeSetParams) {
    if (call.hasSucceeded()) call.watcher.reader.updateMove(p.hGraphExec, p.hNode, {p.memsetParams->dst});
  };
  ON(cuGraphExecDestroy) { call.watcher.reader.forgetGraph(p.hGraphExec); };
}

template <class Parameters>
void transfer(const Call& call, const Parameters& p, const Transfer& what) {
  if (call.enters()) {
    if (runsNow(streamOf(call, p))) call.watcher.beginTransfer(what, streamOf(call, p));
    return;
  }
  call.watcher.endStep(call.hasSucceeded(), [] { return CUDA_ERROR_NOT_SUPPORTED; });
  if constexpr (!requires { p.hStream; }) call.watcher.synchronised();
}

void missTransfer(const Call& call) {
  if (call.enters()) call.watcher.missed(call.data.functionName, "copies in batches or from CUDA arrays are not read");
}

/// For a `CUDA_MEMCPY2D`, or a `CUDA_MEMCPY3D` with its planes.
template <class Parameters>
void transferRows(const Call& call, const Parameters& p) {
  const auto& c = *p.pCopy;
  if (c.srcMemoryType == CU_MEMORYTYPE_ARRAY) return missTransfer(call);
  std::size_t depth = 1, rowsBefore[] = {c.dstY, c.srcY}, planeRows[] = {0, 0};
  if constexpr (requires { c.Depth; }) {
    depth = c.Depth;
    planeRows[0] = c.dstHeight, planeRows[1] = c.srcHeight;
    rowsBefore[0] += c.dstZ * c.dstHeight, rowsBefore[1] += c.srcZ * c.srcHeight;
  }
  if (c.dstMemoryType == CU_MEMORYTYPE_ARRAY || c.WidthInBytes * c.Height * depth == 0) return;
  const auto span = [&](std::size_t rows, std::size_t pitch) {
    return ((depth - 1) * rows + c.Height - 1) * pitch + c.WidthInBytes;
  };
  transfer(call, p,
           {addressIn(c.dstMemoryType, c.dstHost, c.dstDevice) + rowsBefore[0] * c.dstPitch + c.dstXInBytes,
            addressIn(c.srcMemoryType, c.srcHost, c.srcDevice) + rowsBefore[1] * c.srcPitch + c.srcXInBytes,
            span(planeRows[0], c.dstPitch), span(planeRows[1], c.srcPitch)});
}

void addTransfers(Handlers& handlers) {
  const auto copy = [](const Call& call, const auto& p, Address to, Address from) {
    transfer(call, p, {to, from, p.ByteCount, p.ByteCount});
  };
  ON(cuMemcpy) { copy(call, p, p.dst, p.src); };
  ON(cuMemcpyAsync) { copy(call, p, p.dst, p.src); };
  ON(cuMemcpyHtoD_v2) { copy(call, p, p.dstDevice, addressOf(p.srcHost)); };
  ON(cuMemcpyHtoDAsync_v2) { copy(call, p, p.dstDevice, addressOf(p.srcHost)); };
  ON(cuMemcpyDtoH_v2) { copy(call, p, addressOf(p.dstHost), p.srcDevice); };
  ON(cuMemcpyDtoHAsync_v2) { copy(call, p, addressOf(p.dstHost), p.srcDevice); };
  ON(cuMemcpyDtoD_v2) { copy(call, p, p.dstDevice, p.srcDevice); };
  ON(cuMemcpyDtoDAsync_v2) { copy(call, p, p.dstDevice, p.srcDevice); };
  ON(cuMemcpyPeer) { copy(call, p, p.dstDevice, p.srcDevice); };
  ON(cuMemcpyPeerAsync) { copy(call, p, p.dstDevice, p.srcDevice); };
  ON(cuMemcpy2D_v2) { transferRows(call, p); };
  ON(cuMemcpy2DUnaligned_v2) { transferRows(call, p); };
  ON(cuMemcpy2DAsync_v2) { transferRows(call, p); };
  ON(cuMemcpy3D_v2) { transferRows(call, p); };
  ON(cuMemcpy3DAsync_v2) { transferRows(call, p); };
  ON(cuMemcpy3DPeer) { transferRows(call, p); };
  ON(cuMemcpy3DPeerAsync) { transferRows(call, p); };

  const auto fill = [](const Call& call, const auto& p, std::size_t width) {
    if constexpr (requires { p.N; }) {
      transfer(call, p, {p.dstDevice, 0, p.N * width});
    } else if (p.Height != 0) {
      transfer(call, p, {p.dstDevice, 0, (p.Height - 1) * p.dstPitch + p.Width * width});
    }
  };
  ON(cuMemsetD8_v2) { fill(call, p, 1); };
  ON(cuMemsetD16_v2) { fill(call, p, 2); };
  ON(cuMemsetD32_v2) { fill(call, p, 4); };
  ON(cuMemsetD8Async) { fill(call, p, 1); };
  ON(cuMemsetD16Async) { fill(call, p, 2); };
  ON(cuMemsetD32Async) { fill(call, p, 4); };
  ON(cuMemsetD2D8_v2) { fill(call, p, 1); };
  ON(cuMemsetD2D16_v2) { fill(call, p, 2); };
  ON(cuMemsetD2D32_v2) { fill(call, p, 4); };
  ON(cuMemsetD2D8Async) { fill(call, p, 1); };
  ON(cuMemsetD2D16Async) { fill(call, p, 2); };
  ON(cuMemsetD2D32Async) { fill(call, p, 4); };

  for (const char* name : {"cuMemcpyAtoH_v2", "cuMemcpyAtoHAsync_v2", "cuMemcpyAtoD_v2", "cuMemcpyBatchAsync",
                           "cuMemcpyBatchAsync_v2", "cuMemcpy3DBatchAsync", "cuMemcpy3DBatchAsync_v2"}) {
    handlers[name] = missTransfer;
  }
}

/// New memory is zeroed, since what it holds differs from run to run.
void addAllocations(Handlers& handlers) {
  const auto onDevice = [](const Call& call, Address begin, std::size_t bytes, Place place) {
    Device& device = call.watcher.device();
    call.watcher.memory.add({begin, begin + bytes, place, device.home(), call.data.context});
    if (place == Place::device) device.clear(begin, bytes);
  };
  ON(cuMemAlloc_v2) {
    if (call.hasSucceeded()) onDevice(call, *p.dptr, p.bytesize, Place::device);
  };
  ON(cuMemAllocPitch_v2) {
    if (call.hasSucceeded()) onDevice(call, *p.dptr, *p.pPitch * p.Height, Place::device);
  };
  ON(cuIpcOpenMemHandle_v2) {
    CUdeviceptr begin = 0;
    std::size_t bytes = 0;
    if (!call.hasSucceeded() || REPROTUNE_DRIVER(cuMemGetAddressRange, &begin, &bytes, *p.pdptr) != CUDA_SUCCESS)
      return;
    onDevice(call, begin, bytes, Place::shared);
  };

  const auto fromPool = [](const Call& call, const auto& p) {
    if (!call.hasSucceeded() || p.bytesize == 0 || !runsNow(streamOf(call, p))) return;
    int device = 0;
    REPROTUNE_DRIVER(cuPointerGetAttribute, &device, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, *p.dptr);
    call.watcher.memory.add({*p.dptr, *p.dptr + p.bytesize, Place::device, {device}});
    // As a step, so that work on other streams that seems to reach this memory waits for it.
    call.watcher.beginTransfer({*p.dptr, 0, p.bytesize}, streamOf(call, p));
    const CUresult status = REPROTUNE_DRIVER(cuMemsetD8Async, *p.dptr, 0, p.bytesize, streamOf(call, p));
    call.watcher.endStep(status == CUDA_SUCCESS, [] { return CUDA_ERROR_NOT_SUPPORTED; });
  };
  ON(cuMemAllocAsync) { fromPool(call, p); };
  ON(cuMemAllocFromPoolAsync) { fromPool(call, p); };

  // A mapping may be of memory that holds data already, so it is left as it is.
  ON(cuMemSetAccess) {
    if (!call.hasSucceeded()) return;
    const auto isWritable = [](const CUmemAccessDesc& access) {
      return access.location.type == CU_MEM_LOCATION_TYPE_DEVICE && access.flags == CU_MEM_ACCESS_FLAGS_PROT_READWRITE;
    };
    const CUmemAccessDesc* const access = std::find_if(p.desc, p.desc + p.count, isWritable);
    const Area* const known = call.watcher.memory.find(p.ptr);
    const auto shutsOwnerOut = [&](const CUmemAccessDesc& each) {
      return known != nullptr && each.location.id == known->home.device && each.flags == CU_MEM_ACCESS_FLAGS_PROT_NONE;
    };
    if (std::any_of(p.desc, p.desc + p.count, shutsOwnerOut)) return call.watcher.freeing(p.ptr, p.ptr + p.size);
    if (access == p.desc + p.count || (known != nullptr && known->end >= p.ptr + p.size)) return;
    call.watcher.memory.add({p.ptr, p.ptr + p.size, Place::device, {access->location.id}}, true);
  };

  const auto onHost = [](const Call& call, Address begin, std::size_t bytes, bool mayRead) {
    if (bytes != 0) call.watcher.memory.add({begin, begin + bytes, Place::host, {}, call.data.context, mayRead});
  };
  const auto pinned = [=](const Call& call, const auto& p) {
    if (!call.hasSucceeded() || p.bytesize == 0) return;
    std::memset(*p.pp, 0, p.bytesize);
    onHost(call, addressOf(*p.pp), p.bytesize, true);
  };
  ON(cuMemHostAlloc) { pinned(call, p); };
  ON(cuMemAllocHost_v2) { pinned(call, p); };
  ON(cuMemHostRegister_v2) {
    CUdeviceptr address = 0;
    if (!call.hasSucceeded() || REPROTUNE_DRIVER(cuMemHostGetDevicePointer, &address, p.p, 0) != CUDA_SUCCESS) return;
    onHost(call, address, p.bytesize, false);
  };
  ON(cuMemAllocManaged) {
    if (!call.hasSucceeded()) return;
    call.watcher.device();  // Loading its kernels later could wait for the program's.
    const bool mayRead = sharesManagedMemory();
    // Large ones get fresh pages.
    if (mayRead && p.bytesize < (2U << 20U)) std::memset(reinterpret_cast<void*>(*p.dptr), 0, p.bytesize);
    onHost(call, *p.dptr, p.bytesize, mayRead);
  };
}

void addReleases(Handlers& handlers) {
  const auto freeing = [](const Call& call, Address address) {
    const Area* const area = call.enters() ? call.watcher.memory.find(address) : nullptr;
    if (area != nullptr && area->begin == address) call.watcher.freeing(address, Address(area->end));
  };
  ON(cuMemFree_v2) { freeing(call, p.dptr); };
  ON(cuMemFreeAsync) { freeing(call, p.dptr); };
  ON(cuMemFreeHost) { freeing(call, addressOf(p.p)); };
  ON(cuIpcCloseMemHandle) { freeing(call, p.dptr); };
  ON(cuMemHostUnregister) {
    CUdeviceptr address = 0;
    if (call.enters() && REPROTUNE_DRIVER(cuMemHostGetDevicePointer, &address, p.p, 0) == CUDA_SUCCESS)
      freeing(call, address);
  };
  ON(cuMemUnmap) {
    if (call.enters()) call.watcher.freeing(p.ptr, p.ptr + p.size);
  };

  for (const char* name : {"cuModuleUnload", "cuLibraryUnload"}) {
    handlers[name] = [](const Call& call) {
      if (call.enters()) call.watcher.drain();
      call.watcher.reader.modulesUnloaded();
    };
  }

  ON(cuIpcGetMemHandle) { call.watcher.memory.markShared(p.dptr); };
  // MPI sets this one attribute on memory that it gives to a network card.
  ON(cuPointerSetAttribute) { call.watcher.memory.markShared(p.ptr); };
}

}  // namespace

Handlers makeHandlers() {
  Handlers handlers;
  addLaunches(handlers);
  addGraphs(handlers);
  addTransfers(handlers);
  addAllocations(handlers);
  addReleases(handlers);
  for (const char* name : {"cuCtxSynchronize", "cuCtxSynchronize_v2", "cuStreamSynchronize", "cuEventSynchronize"}) {
    handlers[name] = [](const Call& call) {
      if (!call.enters()) call.watcher.synchronised();
    };
  }
  return handlers;
}

}  // namespace reprotune::watcher
