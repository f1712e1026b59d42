#pragma once

#include <memory>

#include <reprotune/backend.hpp>

namespace reprotune::detail {

/// The backend of the calling thread's current device. Throws `Error` with the reason if no GPU answers.
std::shared_ptr<Backend> makeCudaBackend();

}  // namespace reprotune::detail
