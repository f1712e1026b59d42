#include <algorithm>
#include <limits>
#include <map>
#include <mutex>
#include <string>
#include <thread>

#include <reprotune/tune/digest.hpp>

#include "tune/backend/cuda/driver.hpp"
#include "tune/backend/gpu.hpp"
#include "tune/backend/host_backend.hpp"
#include "tune/backend/memory_meter.hpp"
#include "tune/base/clock.hpp"

namespace reprotune {
namespace {

using detail::gpu::checkDriver;
using detail::gpu::PointerFacts;
using detail::gpu::RelaxedCapture;

/// Keeps the stream busy while the host queues the launches that are to be timed. It ends by itself, so an `apply` that
/// synchronises cannot deadlock on it.
__global__ void holdStream(long long cycles) {
  for (const long long start = clock64(); clock64() - start < cycles;) {
  }
}

template <class Bits>
__global__ void digestRange(const Buffer range, const Numbering numbering, unsigned long long* sum) {
  const std::size_t size = range.bytes() / sizeof(Bits), stride = std::size_t{gridDim.x} * blockDim.x;
  unsigned long long own = 0;
  // A plain range has a loop of its own, whose loads need not wait for one another.
  if (range.rows == 1 && numbering.lengths[0] == 0) {
    const auto* values = static_cast<const Bits*>(range.data);
#pragma unroll 4
    for (std::size_t i = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x; i < size; i += stride)
      own += Digest::term(numbering.first + i * numbering.steps[0], values[i], range.type);
  } else {
    for (std::size_t i = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x; i < size; i += stride)
      own += Digest::term(numbering.indexOf(i), range.at<Bits>(i), range.type);
  }
  for (int offset = 16; offset != 0; offset /= 2) own += __shfl_down_sync(~0U, own, offset);
  if (threadIdx.x % 32 == 0) atomicAdd(sum, own);
}

class Event {
 public:
  Event() { checkCuda(cudaEventCreate(&event_), "creating an event"); }
  ~Event() { cudaEventDestroy(event_); }
  Event(const Event&) = delete;
  Event& operator=(const Event&) = delete;

  operator cudaEvent_t() const { return event_; }

 private:
  cudaEvent_t event_ = nullptr;
};

/// A kernel may declare host memory that the device cannot address, or can only in part.
bool isHostsAlone(const Buffer& range) {
  detail::gpu::bindContext();
  return !detail::gpu::addresses(range) && PointerFacts(range.data).type != CU_MEMORYTYPE_DEVICE;
}

/// The legacy stream cannot be used while a stream that it waits for is capturing.
bool isBarredByCapture(Stream stream) {
  CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
  return REPROTUNE_DRIVER(cuStreamIsCapturing, stream, &status) == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT;
}

/// CUDA's 2D calls promise nothing for a pitch above `cudaDeviceProp::memPitch`, which is this on every device. Rows
/// so far apart are few, and go one by one.
bool fits2D(std::size_t rows, std::size_t pitch) { return rows > 1 && pitch <= std::numeric_limits<int>::max(); }

DeviceInfo currentDevice() {
  int index = 0;
  cudaDeviceProp properties{};
  checkCuda(cudaGetDevice(&index), "finding the current device");
  checkCuda(cudaGetDeviceProperties(&properties, index), "reading the device's properties");
  const auto size = [](const int* xyz) { return Dim3(xyz[0], xyz[1], xyz[2]); };
  return {BackendKind::cuda,
          properties.name,
          static_cast<unsigned>(properties.multiProcessorCount),
          static_cast<unsigned>(properties.maxThreadsPerBlock),
          size(properties.maxThreadsDim),
          size(properties.maxGridSize),
          properties.sharedMemPerBlockOptin,
          static_cast<std::size_t>(properties.l2CacheSize)};
}

class CudaBackend final : public Backend {
 public:
  CudaBackend() : device_(currentDevice()) {
    checkCuda(cudaGetDevice(&firstGpu_), "finding the current device");
    checkCuda(cudaDeviceGetAttribute(&reachesPageable_, cudaDevAttrPageableMemoryAccess, firstGpu_),
              "reading the device's properties");
    checkCuda(cudaDeviceGetAttribute(&peakKilohertz_, cudaDevAttrClockRate, firstGpu_),
              "reading the device's properties");
  }

  ~CudaBackend() override {
    for (const auto& [device, pool] : pools_) {
      if (pool != nullptr) REPROTUNE_DRIVER(cuMemPoolDestroy, pool);
    }
  }

  const DeviceInfo& device() const override { return device_; }

  void* allocate(std::size_t bytes, Memory memory) override {
    if (bytes == 0) return nullptr;
    const RelaxedCapture relaxed;
    void* data = nullptr;
    checkRoom(memory == Memory::device ? cudaMalloc(&data, bytes) : cudaMallocHost(&data, bytes), bytes);
    meter_.add(data, bytes, memory);
    return data;
  }

  void release(void* data, Memory memory) noexcept override {
    if (data == nullptr) return;
    meter_.remove(data);
    const RelaxedCapture relaxed;
    if ((memory == Memory::device ? cudaFree(data) : cudaFreeHost(data)) != cudaSuccess) cudaGetLastError();
  }

  void* allocateOn(std::size_t bytes, Stream stream) override {
    const CUmemoryPool pool = currentPool();
    if (pool == nullptr || bytes == 0) return allocate(bytes, Memory::device);
    const RelaxedCapture relaxed;
    CUdeviceptr address = 0;
    const CUresult status = REPROTUNE_DRIVER(cuMemAllocFromPoolAsync, &address, bytes, pool, stream);
    if (status == CUDA_ERROR_OUT_OF_MEMORY) {
      throw OutOfMemory("the device has no room for " + std::to_string(bytes) + " more bytes");
    }
    checkRoom(static_cast<cudaError_t>(status), bytes);
    meter_.add(reinterpret_cast<void*>(address), bytes, Memory::device);
    return reinterpret_cast<void*>(address);
  }

  void releaseOn(void* data, Stream stream) noexcept override {
    CUmemoryPool pool = nullptr;
    const auto address = reinterpret_cast<CUdeviceptr>(data);
    REPROTUNE_DRIVER(cuPointerGetAttribute, &pool, CU_POINTER_ATTRIBUTE_MEMPOOL_HANDLE, address);
    if (pool == nullptr) return release(data, Memory::device);
    meter_.remove(data);
    const RelaxedCapture relaxed;
    REPROTUNE_DRIVER(cuMemFreeAsync, address, stream);
    REPROTUNE_DRIVER(cuStreamSynchronize, stream);  // Only then does the pool give the memory back.
  }

  void attachThread() override { selectGpu(firstGpu_); }

  std::size_t peakBytes() const override { return meter_.peakDeviceBytes(); }

  std::optional<Allocation> allocationOf(const void* address) override {
    detail::gpu::bindContext();
    const PointerFacts facts(address);
    if (facts.type == 0) return std::nullopt;
    auto* const start = reinterpret_cast<std::byte*>(facts.rangeStart);
    Allocation found{start, start + facts.rangeBytes, start + facts.rangeBytes};
    CUdeviceptr mapped = 0;
    std::size_t bytes = 0;
    if (REPROTUNE_DRIVER(cuMemGetAddressRange, &mapped, &bytes, reinterpret_cast<CUdeviceptr>(address)) ==
        CUDA_SUCCESS) {
      found.begin = reinterpret_cast<std::byte*>(mapped);
      found.end = found.begin + bytes;
    }
    // Host memory that another has pinned may be a registered part of something larger.
    if (facts.type == CU_MEMORYTYPE_HOST && !facts.managed && !meter_.find(address)) {
      found.limit = reinterpret_cast<std::byte*>(std::numeric_limits<std::uintptr_t>::max() / 2);
    }
    return found;
  }

  bool reaches(const void* address) override {
    detail::gpu::bindContext();
    return reachesPageable_ != 0 || PointerFacts(address).type != 0;
  }

  void copyRows(void* to, std::size_t toPitch, const void* from, std::size_t fromPitch, std::size_t rowBytes,
                std::size_t rows, Stream stream) override {
    if (rowBytes == 0 || rows == 0) return;
    const RelaxedCapture relaxed;
    if (fits2D(rows, std::max(toPitch, fromPitch))) {
      return checkCuda(cudaMemcpy2DAsync(to, toPitch, from, fromPitch, rowBytes, rows, cudaMemcpyDefault, stream),
                       "copying");
    }
    for (std::size_t row = 0; row < rows; ++row) {
      checkCuda(cudaMemcpyAsync(static_cast<char*>(to) + row * toPitch,
                                static_cast<const char*>(from) + row * fromPitch, rowBytes, cudaMemcpyDefault, stream),
                "copying");
    }
  }

  void fill(const Buffer& range, unsigned char value, Stream stream) override {
    if (range.bytes() == 0) return;
    if (isHostsAlone(range)) {
      synchronize(stream);
      return host_.fill(range, value, stream);
    }
    if (range.hasGaps()) return detail::gpu::move({.range = range, .bytes = range.bytes(), .filler = value}, stream);
    checkCuda(cudaMemsetAsync(range.data, value, range.bytes(), stream), "filling a buffer");
  }

  std::uint64_t numberedDigest(const Buffer& range, const Numbering& numbering, Stream stream) override {
    if (range.bytes() == 0) return 0;
    if (isHostsAlone(range)) {
      synchronize(stream);
      return host_.numberedDigest(range, numbering, stream);
    }
    const std::size_t size = sizeOf(range.type);
    const auto kernel = size == 8   ? digestRange<std::uint64_t>
                        : size == 4 ? digestRange<std::uint32_t>
                        : size == 2 ? digestRange<std::uint16_t>
                                    : digestRange<std::uint8_t>;
    constexpr unsigned block = 512;
    const auto grid =
        static_cast<unsigned>(std::min<std::size_t>(range.bytes() / size / block + 1, 4 * device_.multiprocessors));
    const auto giveBack = [&](void* data) { releaseOn(data, stream); };
    std::uint64_t sum = 0;
    const std::unique_ptr<void, decltype(giveBack)> word(allocateOn(sizeof sum, stream), giveBack);
    void* onDevice = word.get();
    void* arguments[] = {const_cast<Buffer*>(&range), const_cast<Numbering*>(&numbering), &onDevice};
    checkCuda(cudaMemsetAsync(onDevice, 0, sizeof sum, stream), "hashing a buffer");
    checkCuda(cudaLaunchKernel(reinterpret_cast<const void*>(kernel), grid, block, arguments, 0, stream),
              "hashing a buffer");
    copy(&sum, onDevice, sizeof sum, stream);
    synchronize(stream);
    return sum;
  }

  void synchronize(Stream stream) override {
    const RelaxedCapture relaxed;
    checkCuda(cudaStreamSynchronize(stream), "waiting for the stream");
  }

  bool drainsWithin(double seconds, Stream stream) override {
    detail::gpu::bindContext();
    const RelaxedCapture relaxed;
    const double start = detail::monotonicSeconds();
    for (auto pauses = detail::Backoff::forMessages();;) {
      const CUresult status = REPROTUNE_DRIVER(cuStreamQuery, isBarredByCapture(stream) ? cudaStreamPerThread : stream);
      if (status != CUDA_ERROR_NOT_READY) return checkDriver(status, "waiting for the stream"), true;
      const double waited = detail::monotonicSeconds() - start;
      if (waited >= seconds) return false;
      waited < 1e-3 ? std::this_thread::yield() : pauses.sleep();
    }
  }

  bool isCapturing(Stream stream) override {
    detail::gpu::bindContext();
    CUstreamCaptureStatus status = CU_STREAM_CAPTURE_STATUS_NONE;
    const CUresult error = REPROTUNE_DRIVER(cuStreamIsCapturing, stream, &status);
    if (error == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT) return true;
    checkDriver(error, "asking whether the stream is capturing");
    return status != CU_STREAM_CAPTURE_STATUS_NONE;
  }

  void checkLaunch() override { checkCudaLaunch(); }

  double time(FunctionRef<void()> work, int calls, Stream stream) override {
    const RelaxedCapture relaxed;
    const Event start, stop;
    hold(6e-6 + 3e-6 * std::min(calls, 64), stream);  // For the events, and for the host to queue each call.
    checkCuda(cudaEventRecord(start, stream), "starting a timer");
    for (int call = 0; call < calls; ++call) work();
    checkLaunch();
    checkCuda(cudaEventRecord(stop, stream), "stopping a timer");
    checkCuda(cudaEventSynchronize(stop), "running a kernel");
    float milliseconds = 0;
    checkCuda(cudaEventElapsedTime(&milliseconds, start, stop), "reading a timer");
    return 1e-3 * milliseconds / calls;
  }

  bool hold(double seconds, Stream stream) override {
    auto cycles = static_cast<long long>(seconds * 1e3 * peakKilohertz_);  // A slower clock holds for longer.
    void* arguments[] = {&cycles};
    const RelaxedCapture relaxed;
    const auto* kernel = reinterpret_cast<const void*>(holdStream);
    if (cycles > 0) checkCuda(cudaLaunchKernel(kernel, 1, 1, arguments, 0, stream), "starting a timer");
    return true;
  }

 private:
  static void checkRoom(cudaError_t status, std::size_t bytes) {
    if (status != cudaSuccess) checkCuda(status, ("allocating " + std::to_string(bytes) + " bytes").c_str());
  }

  /// Null on a device without pools. It is the backend's own, since the default one may make a stream wait for memory
  /// that another is about to free.
  CUmemoryPool currentPool() {
    int device = 0;
    detail::gpu::bindContext();
    checkCuda(cudaGetDevice(&device), "finding the current device");
    const std::lock_guard lock(poolMutex_);
    const auto [known, isNew] = pools_.try_emplace(device);
    if (!isNew) return known->second;
    const RelaxedCapture relaxed;
    CUmemPoolProps properties{};
    properties.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
    properties.location = {CU_MEM_LOCATION_TYPE_DEVICE, device};
    CUmemoryPool pool = nullptr;
    if (REPROTUNE_DRIVER(cuMemPoolCreate, &pool, &properties) != CUDA_SUCCESS) return nullptr;
    int mayWait = 0;
    cuuint64_t keptBytes = 32 << 20;  // Its least step, so that small checks do not map memory each time.
    REPROTUNE_DRIVER(cuMemPoolSetAttribute, pool, CU_MEMPOOL_ATTR_REUSE_ALLOW_INTERNAL_DEPENDENCIES, &mayWait);
    REPROTUNE_DRIVER(cuMemPoolSetAttribute, pool, CU_MEMPOOL_ATTR_RELEASE_THRESHOLD, &keptBytes);
    return known->second = pool;
  }

  DeviceInfo device_;
  int firstGpu_ = 0;
  int reachesPageable_ = 0;
  int peakKilohertz_ = 0;
  detail::HostBackend host_;
  detail::MemoryMeter meter_;
  std::mutex poolMutex_;
  std::map<int, CUmemoryPool> pools_;  ///< By device.
};

}  // namespace

int gpuCount() {
  int count = 0;
  if (cudaGetDeviceCount(&count) == cudaSuccess) return count;
  cudaGetLastError();
  return 0;
}

void selectGpu(int index) { checkCuda(cudaSetDevice(index), "selecting a GPU"); }

std::shared_ptr<Backend> detail::makeCudaBackend() {
  int count = 0;
  checkCuda(cudaGetDeviceCount(&count), "looking for a GPU (REPROTUNE_BACKEND=host runs without one)");
  cudaFuncAttributes attributes{};
  checkCuda(cudaFuncGetAttributes(&attributes, holdStream),
            "loading reprotune's kernels (CMAKE_CUDA_ARCHITECTURES must name this GPU)");
  gpu::loadTrialKernels();
  return std::make_shared<CudaBackend>();
}

}  // namespace reprotune
