#pragma once

#include <reprotune/reprotune.h>
#include <reprotune/tuner.hpp>

namespace reprotune::detail {

/// The C API's constructor, alone or on `ranks`.
reprotune_status createHandle(const reprotune_options* options, const Communicator* ranks, reprotune_tuner** tuner);

}  // namespace reprotune::detail
