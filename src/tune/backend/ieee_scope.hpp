#pragma once

#include <cfenv>

namespace reprotune::detail {

/// Makes this thread round to nearest, keep subnormals and trap on nothing, as the GPU does. Linking with -ffast-math
/// makes a whole process flush subnormals, and a program may set another rounding mode, or traps.
class IeeeScope {
 public:
  IeeeScope() {
    fegetmode(&saved_);
    fesetmode(FE_DFL_MODE);
  }
  ~IeeeScope() {
    if (traps_ > 0) std::feclearexcept(traps_);  // The x87 unit would trap on them at its next use.
    fesetmode(&saved_);
  }
  IeeeScope(const IeeeScope&) = delete;
  IeeeScope& operator=(const IeeeScope&) = delete;

 private:
  int traps_ = fegetexcept();
  femode_t saved_{};
};

}  // namespace reprotune::detail
