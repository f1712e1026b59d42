#include <reprotune/block_sum.cuh>
#include <reprotune/transform_reduce.hpp>

#include "kernels/fast_math/user.hpp"

namespace reprotune::test::user {
namespace {

template <class T>
struct Terms {
  const T* x;

  REPROTUNE_HOST_DEVICE T operator()(std::size_t i) const { return x[i]; }
};

template <class T>
__global__ void sumInOneBlock(const T* x, std::size_t n, T* result) {
  __shared__ BlockSum::Storage storage;
  BlockSum sum(storage);
  for (std::size_t i = threadIdx.x; i < n; i += blockDim.x) sum.add(x[i]);
  const T value = sum.value<T>();
  if (threadIdx.x == 0) *result = value;
}

}  // namespace

template <class T>
T functorSum(Queue& queue, const Array<T>& terms, Determinism level) {
  Array<T> result(queue.backend(), 1);
  transformReduce(queue, {.key = {"userSum", terms.size(), sizeof(T)}}, terms.size(), Terms<T>{terms.data()},
                  result.data(), {.determinism = level});
  return result.download()[0];
}

template <class T>
T blockSum(Queue& queue, const Array<T>& terms) {
  Array<T> result(queue.backend(), 1);
  sumInOneBlock<<<1, 100>>>(terms.data(), terms.size(), result.data());
  checkCudaLaunch();
  return result.download()[0];
}

template double functorSum(Queue&, const Array<double>&, Determinism);
template float functorSum(Queue&, const Array<float>&, Determinism);
template double blockSum(Queue&, const Array<double>&);
template float blockSum(Queue&, const Array<float>&);

}  // namespace reprotune::test::user
