#include "tune/trial/profiler_range.hpp"

#include <reprotune/config.hpp>

// Minimal installations of the toolkit leave NVTX out.
#if REPROTUNE_HAS_CUDA && __has_include(<nvtx3/nvToolsExt.h>)
#include <nvtx3/nvToolsExt.h>
#endif

namespace reprotune::detail {

#ifdef NVTX_VERSION
ProfilerRange::ProfilerRange(const std::string& name) { nvtxRangePushA(name.c_str()); }
ProfilerRange::~ProfilerRange() { nvtxRangePop(); }
#else
ProfilerRange::ProfilerRange(const std::string& /*name*/) {}
ProfilerRange::~ProfilerRange() = default;
#endif

}  // namespace reprotune::detail
