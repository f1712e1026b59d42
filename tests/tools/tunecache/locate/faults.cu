// A plain CUDA program, which knows nothing of reprotune. Usage: faults SCENE [sound]
// Each scene has one planted fault, unless `sound` is given, and prints a digest of its result.

#include <cuda.h>
#include <cuda_runtime.h>
#include <sys/wait.h>
#include <unistd.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <map>
#include <random>
#include <string>
#include <thread>
#include <vector>

#include <nvtx3/nvToolsExt.h>

#ifdef WITH_MPI
#include <mpi.h>
#endif

#define CHECK(call) ((call) == 0 ? void() : (std::fprintf(stderr, "failed: %s\n", #call), std::exit(3)))

constexpr int size = 1 << 20, bins = 64, block = 256, grid = size / block;
bool sound = false;

__constant__ float factor;
__device__ float tally[bins];

__global__ void fill(float* x, unsigned seed) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  x[i] = static_cast<float>((i + seed) * 2654435761U >> 8U) * 0x1p-24F - 0.5F;
}

__device__ void addToBins(const float* x, float* sums, bool inOrder) {
  const int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (!inOrder) atomicAdd(&sums[i % bins], x[i]);
  for (int k = i; inOrder && i < bins && k < size; k += 61 * bins) sums[i] += x[k];
}

__global__ void histogram(const float* x, float* sums, bool inOrder) { addToBins(x, sums, inOrder); }
__global__ void histogramInVariable(const float* x, bool inOrder) { addToBins(x, tally, inOrder); }
__global__ void histogramByTable(float* const* table, bool inOrder) { addToBins(table[0], table[1], inOrder); }

struct Seeded {
  float* out;
  std::size_t seed;
};

__global__ void fillSeeded(const Seeded* given) { given->out[threadIdx.x] = static_cast<float>(given->seed); }
__global__ void makeTable(float** table, float* x, float* sums) { table[0] = x, table[1] = sums; }
__global__ void scale(const float* from, float* to) { to[threadIdx.x] += 3 * from[threadIdx.x]; }
__global__ void scaleByConstant(const float* from, float* to) { to[threadIdx.x] = factor * from[threadIdx.x]; }

/// The warps take times that depend on the memory system, so without the barrier some read too early.
__global__ void reverse(const float* x, float* y, bool waits) {
  __shared__ volatile float tile[block];
  tile[threadIdx.x] = 0;
  __syncthreads();
  tile[threadIdx.x] = x[(blockIdx.x * block + threadIdx.x) * 4099U % size];
  if (waits) __syncthreads();
  y[blockIdx.x * block + threadIdx.x] = tile[block - 1 - threadIdx.x];
}

/// The list's order differs from run to run, and the total does not.
__global__ void countBlocks(unsigned* list, unsigned* total) {
  if (threadIdx.x == 0) list[atomicAdd(total, 1)] = blockIdx.x;
}

__global__ void awaitFlag(volatile int* flag) {
  while (*flag == 0) {
  }
}
__global__ void ncclDevKernel_Stub(volatile int* flag) {
  while (*flag == 0) {
  }
}
__global__ void raiseFlag(int* flag) { *flag = 1; }

__global__ void relax(std::size_t n, const float4* x, const float4* y, float4* z) {
  const std::size_t i = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i < n) z[i] = {x[i].x + y[i].y + 1, x[i].y - y[i].z, x[i].z * 0.5F + y[i].w, x[i].w - y[i].x};
}

template <class T = float>
T* allocate(std::size_t count) {
  T* data = nullptr;
  CHECK(cudaMalloc(&data, count * sizeof(T)));
  CHECK(cudaMemset(data, 0, count * sizeof(T)));
  CHECK(cudaDeviceSynchronize());
  return data;
}

cudaStream_t newStream() {
  cudaStream_t stream = nullptr;
  CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return stream;
}

void printDigest(const void* bytes, std::size_t count) {
  std::printf("digest %016zx\n", std::hash<std::string_view>()({static_cast<const char*>(bytes), count}));
}

std::vector<float> fetch(const void* data, std::size_t count = bins) {
  std::vector<float> values(count);
  CHECK(cudaDeviceSynchronize());
  CHECK(cudaMemcpy(values.data(), data, count * sizeof(float), cudaMemcpyDefault));
  return values;
}

void print(const void* data, std::size_t count = bins) {
  printDigest(fetch(data, count).data(), count * sizeof(float));
}

unsigned seed() { return sound ? 1 : std::random_device()(); }

/// Three arrays, which may lie in one allocation. The fault is in the second call of `histogram`.
struct Problem {
  float *x = allocate(size), *sums = allocate(bins), *result = allocate(bins);

  void solve(bool isSound = sound, cudaStream_t stream = nullptr) const {
    fill<<<grid, block, 0, stream>>>(x, 1);
    histogram<<<grid, block, 0, stream>>>(x, sums, true);
    nvtxRangePushA("binning");
    histogram<<<grid, block, 0, stream>>>(x, sums, isSound);
    nvtxRangePop();
    scale<<<1, bins, 0, stream>>>(sums, result);
    CHECK(cudaGetLastError());
  }
  static Problem inside(float* pool) { return {pool + 3, pool + size + 101, pool + size + 1000}; }
};

void solveAndPrint(const Problem& problem) {
  problem.solve();
  print(problem.result);
}

void throughTable(bool byKernel) {
  const Problem p;
  float* const arrays[] = {p.x, p.sums};
  float** table = allocate<float*>(2);
  if (byKernel) makeTable<<<1, 1>>>(table, p.x, p.sums);
  if (!byKernel) CHECK(cudaMemcpy(table, arrays, sizeof arrays, cudaMemcpyHostToDevice));
  fill<<<grid, block>>>(p.x, 1);
  histogramByTable<<<grid, block>>>(table, sound);
  print(p.sums);
}

void onVirtualMemory() {
  CHECK(cudaFree(nullptr));
  const CUmemAllocationProp properties{.type = CU_MEM_ALLOCATION_TYPE_PINNED,
                                       .location = {CU_MEM_LOCATION_TYPE_DEVICE, 0}};
  const CUmemAccessDesc access{properties.location, CU_MEM_ACCESS_FLAGS_PROT_READWRITE};
  constexpr std::size_t piece = 2U << 20U, pieces = 3;
  CUdeviceptr base = 0;
  CHECK(cuMemAddressReserve(&base, 2 * pieces * piece, 0, 0, 0));
  for (std::size_t i = 0; i < pieces; ++i) {
    CUmemGenericAllocationHandle handle = 0;
    CHECK(cuMemCreate(&handle, piece, &properties, 0));
    CHECK(cuMemMap(base + i * piece, piece, 0, handle, 0));
    CHECK(cuMemSetAccess(base + i * piece, piece, &access, 1));
  }
  CHECK(cuMemsetD8(base, 0, pieces * piece));
  Problem p = Problem::inside(reinterpret_cast<float*>(base));
  fill<<<grid, block>>>(p.x, 1);
  cudaFunction_t function = nullptr;
  CHECK(cudaGetFuncBySymbol(&function, reinterpret_cast<const void*>(histogram)));
  void* arguments[] = {&p.x, &p.sums, &sound};
  CHECK(cuLaunchKernel(function, grid, 1, 1, block, 1, 1, 0, nullptr, arguments, nullptr));
  print(p.sums);
  CHECK(cuMemUnmap(base, pieces * piece));
}

cudaGraph_t capture(const std::function<void(cudaStream_t)>& work) {
  const cudaStream_t stream = newStream();
  cudaGraph_t graph = nullptr;
  CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  work(stream);
  CHECK(cudaStreamEndCapture(stream, &graph));
  return graph;
}

void runInGraph(const std::function<void(cudaStream_t)>& work) {
  const cudaStream_t stream = newStream();
  const cudaGraph_t graph = capture(work);
  cudaGraphExec_t executable = nullptr;
  CHECK(cudaGraphInstantiate(&executable, graph, 0));
  CHECK(cudaGraphDestroy(graph));
  for (int i = 0; i < 3; ++i) CHECK(cudaGraphLaunch(executable, stream));
  CHECK(cudaStreamSynchronize(stream));
}

void inGraph() {
  const Problem p;
  runInGraph([&](cudaStream_t stream) {
    CHECK(cudaMemsetAsync(p.sums, 0, bins * sizeof(float), stream));
    p.solve(sound, stream);
  });
  print(p.result);
}

/// The graph itself copies its result to ordinary memory.
void inGraphThatCopies() {
  const Problem p;
  float sums[bins];
  runInGraph([&](cudaStream_t stream) {
    fill<<<grid, block, 0, stream>>>(p.x, 1);
    histogram<<<grid, block, 0, stream>>>(p.x, p.sums, sound);
    CHECK(cudaMemcpyAsync(sums, p.sums, sizeof sums, cudaMemcpyDeviceToHost, stream));
  });
}

/// The graph is made for other arrays, and then updated: through its child, or as CUDA 11 does.
void inUpdatedGraph(bool throughChild) {
  const Problem before, after;
  cudaGraph_t graph = capture([&](cudaStream_t stream) { before.solve(sound, stream); });
  const cudaGraph_t update = capture([&](cudaStream_t stream) { after.solve(sound, stream); });
  cudaGraphNode_t node = nullptr;
  if (throughChild) {
    const cudaGraph_t child = graph;
    CHECK(cudaGraphCreate(&graph, 0));
    CHECK(cudaGraphAddChildGraphNode(&node, graph, nullptr, 0, child));
  }
  cudaGraphExec_t executable = nullptr;
  CHECK(cudaGraphInstantiate(&executable, graph, 0));
  if (throughChild) {
    CHECK(cudaGraphExecChildGraphNodeSetParams(executable, node, update));
  } else {
    CUresult (*updateGraph)(CUgraphExec, CUgraph, CUgraphNode*, CUgraphExecUpdateResult*) = nullptr;
    CUgraphExecUpdateResult result{};
    CHECK(cuGetProcAddress("cuGraphExecUpdate", reinterpret_cast<void**>(&updateGraph), 11080, 0, nullptr));
    CHECK(updateGraph(executable, update, &node, &result));
  }
  CHECK(cudaGraphLaunch(executable, nullptr));
  print(after.result);
}

void inThreads() {
  constexpr int count = 4;
  float* const pool = allocate(count * 2 * size);
  std::vector<std::thread> threads;
  for (int i = 0; i < count; ++i) {
    threads.emplace_back([=] {
      const cudaStream_t stream = i % 2 == 0 ? newStream() : cudaStreamPerThread;
      for (int round = 0; round <= i; ++round) Problem::inside(pool + i * 2 * size).solve(sound || i != 2, stream);
      CHECK(cudaStreamSynchronize(stream));
    });
  }
  for (std::thread& thread : threads) thread.join();
  print(Problem::inside(pool + 4 * size).result);
}

/// One kernel waits for a later one on another stream, and one for the host.
void withWaits() {
  int *flag = allocate<int>(1), *pinned = nullptr;
  CHECK(cudaMallocHost(&pinned, sizeof(int)));
  *pinned = 0;
  const cudaStream_t first = newStream(), second = newStream();
  cudaFuncAttributes attributes{};
  CHECK(cudaFuncGetAttributes(&attributes, raiseFlag));  // Loading it later would wait for the first.
  ncclDevKernel_Stub<<<1, 1, 0, first>>>(flag);
  raiseFlag<<<1, 1, 0, second>>>(flag);
  awaitFlag<<<1, 1, 0, first>>>(pinned);
  *static_cast<volatile int*>(pinned) = 1;
  CHECK(cudaDeviceSynchronize());
  solveAndPrint({});
}

/// For timing: ELEMENTS float4s in each of three arrays, and STEPS launches.
void iterate() {
  const std::size_t n = std::strtoull(std::getenv("ELEMENTS"), nullptr, 10);
  float4* arrays[] = {allocate<float4>(n), allocate<float4>(n), allocate<float4>(n)};
  relax<<<1, block>>>(0, nullptr, nullptr, nullptr);
  CHECK(cudaDeviceSynchronize());
  const auto start = std::chrono::steady_clock::now();
  const int steps = std::atoi(std::getenv("STEPS"));
  for (int i = 0; i < steps; ++i)
    relax<<<n / block + 1, block>>>(n, arrays[i % 3], arrays[(i + 1) % 3], arrays[(i + 2) % 3]);
  print(arrays[0]);
  std::printf("%.1f us a launch\n",
              1e6 * std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() / steps);
}

const std::map<std::string, std::function<void()>> scenes{
    {"atomic", [] { solveAndPrint({}); }},
    {"barrier",
     [] {
       float *x = allocate(size), *y = allocate(size);
       fill<<<grid, block>>>(x, 1);
       reverse<<<grid, block>>>(x, y, sound);
       print(y, size);
     }},
    {"argument",
     [] {
       const Problem p;
       fill<<<grid, block>>>(p.x, seed());
       scale<<<1, bins>>>(p.x, p.result);
       print(p.result);
     }},
    {"copy",
     [] {
       const Problem p;
       const std::vector<float> noise(bins, static_cast<float>(seed()));
       CHECK(cudaMemcpy(p.sums, noise.data(), bins * sizeof(float), cudaMemcpyHostToDevice));
       scale<<<1, bins>>>(p.sums, p.result);
       print(p.result);
     }},
    {"constant",
     [] {
       const Problem p;
       const auto noise = static_cast<float>(seed());
       CHECK(cudaMemcpyToSymbol(factor, &noise, sizeof noise));
       fill<<<grid, block>>>(p.x, 1);
       scaleByConstant<<<1, bins>>>(p.x, p.result);
       print(p.result);
     }},
    {"variable",
     [] {
       float *x = allocate(size), sums[bins];
       fill<<<grid, block>>>(x, 1);
       histogramInVariable<<<grid, block>>>(x, sound);
       CHECK(cudaMemcpyFromSymbol(sums, tally, sizeof sums));
       printDigest(sums, sizeof sums);
     }},
    {"managed",
     [] {
       float* pool = nullptr;
       CHECK(cudaMallocManaged(&pool, 2 * size * sizeof(float)));
       const Problem p = Problem::inside(pool);
       for (int i = 0; i < bins; ++i) p.sums[i] = p.result[i] = 0;
       p.solve();
       CHECK(cudaDeviceSynchronize());
       printDigest(p.result, bins * sizeof(float));
     }},
    {"pool", [] { solveAndPrint(Problem::inside(allocate(2 * size))); }},
    {"stream-ordered",
     [] {
       const cudaStream_t stream = newStream();
       for (int round = 0; round < 3; ++round) {
         float* pool = nullptr;
         CHECK(cudaMallocAsync(&pool, 2 * size * sizeof(float), stream));
         CHECK(cudaMemsetAsync(pool, 0, 2 * size * sizeof(float), stream));
         Problem::inside(pool).solve(sound, stream);
         if (round == 2) print(Problem::inside(pool).result);
         CHECK(cudaFreeAsync(pool, stream));
       }
     }},
    {"virtual", onVirtualMemory},
    {"table", [] { throughTable(false); }},
    {"hidden", [] { throughTable(true); }},
    {"graph", inGraph},
    {"graph-copy", inGraphThatCopies},
    {"graph-update", [] { inUpdatedGraph(false); }},
    {"graph-child", [] { inUpdatedGraph(true); }},
    {"struct",
     [] {
       const Seeded seeded{allocate(size), seed()};
       Seeded* const onDevice = allocate<Seeded>(1);
       CHECK(cudaMemcpy(onDevice, &seeded, sizeof seeded, cudaMemcpyHostToDevice));
       fillSeeded<<<1, bins>>>(onDevice);
       print(seeded.out);
     }},
    {"malloc",
     [] {
       solveAndPrint({});
       relax<<<1, 1>>>(0, nullptr, nullptr, std::vector<float4>(size).data());
     }},
    {"threads", inThreads},
    {"child",
     [] {
       if (fork() == 0) {
         solveAndPrint({});
         std::fflush(stdout);
         _exit(0);
       }
       wait(nullptr);
       Problem().solve(true);
       CHECK(cudaDeviceReset());
       Problem().solve(true);
     }},
    {"scratch",
     [] {
       unsigned *list = allocate<unsigned>(grid), *total = allocate<unsigned>(1);
       countBlocks<<<grid, block>>>(list, total);
       print(total, 1);
       solveAndPrint({});
     }},
    {"sequence",
     [] {
       const Problem p;
       fill<<<grid, block>>>(p.x, 1);
       if (!sound && access("was-run", F_OK) == 0) scale<<<1, bins>>>(p.x, allocate(bins));
       std::fclose(std::fopen("was-run", "w"));
       p.solve(true);
       print(p.result);
     }},
    {"waits", withWaits},
    {"iterate", iterate},
#ifdef WITH_MPI
    {"rank",
     [] {
       int rank = 0;
       MPI_Init(nullptr, nullptr);
       MPI_Comm_rank(MPI_COMM_WORLD, &rank);
       const Problem p;
       p.solve(sound || rank != 1);
       std::vector<float> sums = fetch(p.result);
       MPI_Allreduce(MPI_IN_PLACE, sums.data(), bins, MPI_FLOAT, MPI_SUM, MPI_COMM_WORLD);
       CHECK(cudaMemcpy(p.sums, sums.data(), bins * sizeof(float), cudaMemcpyHostToDevice));
       scale<<<1, bins>>>(p.sums, p.result);
       if (rank == 0) print(p.result);
       MPI_Finalize();
     }},
#endif
};

int main(int argc, char** argv) {
  sound = argc > 2;
  scenes.at(argc > 1 ? argv[1] : "")();
}
