#pragma once

#include <bit>
#include <cfenv>
#include <cstdint>
#include <limits>
#include <optional>

namespace reprotune::detail {

/// Makes this thread round to nearest and keep subnormals, as the GPU does. Linking with -ffast-math makes a whole
/// process flush subnormals, and a program may set another rounding mode.
class IeeeScope {
 public:
  IeeeScope() {
    const volatile double least = std::numeric_limits<double>::denorm_min();
    if (std::fegetround() == FE_TONEAREST && std::bit_cast<std::uint64_t>(least + least) == 2) return;
    std::fegetenv(&saved_.emplace());
    std::fesetenv(FE_DFL_ENV);
  }
  ~IeeeScope() {
    if (saved_) std::fesetenv(&*saved_);
  }
  IeeeScope(const IeeeScope&) = delete;
  IeeeScope& operator=(const IeeeScope&) = delete;

 private:
  std::optional<std::fenv_t> saved_;
};

}  // namespace reprotune::detail
