#include "tune/trial/profiler_range.hpp"

#include <reprotune/config.hpp>

#if REPROTUNE_HAS_CUDA
#include <nvtx3/nvToolsExt.h>
#endif

namespace reprotune::detail {

#if REPROTUNE_HAS_CUDA
ProfilerRange::ProfilerRange(const std::string& name) { nvtxRangePushA(name.c_str()); }
ProfilerRange::~ProfilerRange() { nvtxRangePop(); }
#else
ProfilerRange::ProfilerRange(const std::string& /*name*/) {}
ProfilerRange::~ProfilerRange() = default;
#endif

}  // namespace reprotune::detail
