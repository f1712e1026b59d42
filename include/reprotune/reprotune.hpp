#pragma once

// Everything but <reprotune/mpi.hpp>, which needs MPI's own header.

#include <reprotune/array.hpp>
#include <reprotune/backend.hpp>
#include <reprotune/blas.hpp>
#include <reprotune/buffer.hpp>
#include <reprotune/collectives.hpp>
#include <reprotune/communicator.hpp>
#include <reprotune/destination.hpp>
#include <reprotune/determinism.hpp>
#include <reprotune/device_info.hpp>
#include <reprotune/digest.hpp>
#include <reprotune/error.hpp>
#include <reprotune/exact_sum.hpp>
#include <reprotune/extremum.hpp>

#include <reprotune/fast_div.hpp>
#include <reprotune/for_each.hpp>
#include <reprotune/function_ref.hpp>
#include <reprotune/half.hpp>
#include <reprotune/host.hpp>
#include <reprotune/indices.hpp>
#include <reprotune/launch.hpp>
#include <reprotune/options.hpp>
#include <reprotune/queue.hpp>
#include <reprotune/reduce.hpp>
#include <reprotune/runtime_kernel.hpp>
#include <reprotune/scatter.hpp>
#include <reprotune/segmented_sum.hpp>
#include <reprotune/sparse.hpp>
#include <reprotune/transform_reduce.hpp>
#include <reprotune/tunable.hpp>
#include <reprotune/tune_key.hpp>
#include <reprotune/tune_param.hpp>
#include <reprotune/tune_space.hpp>
#include <reprotune/tuner.hpp>

#ifdef __CUDACC__
#include <reprotune/block_sum.cuh>
#include <reprotune/cuda.cuh>
#endif
