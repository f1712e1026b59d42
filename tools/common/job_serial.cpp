#include "common/job.hpp"

namespace reprotune::tools {

std::unique_ptr<Job> Job::start(bool /*multipleThreads*/) { return std::make_unique<Job>(); }

}  // namespace reprotune::tools
