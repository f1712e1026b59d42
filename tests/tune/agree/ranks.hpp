#pragma once

// The contract tests run on threads that pose as ranks, and on MPI. Each of those programs defines these three.

#include <functional>
#include <memory>
#include <vector>

#include <reprotune/tuner.hpp>

namespace reprotune::test {

/// A job whose conditions lead to this transport, unless it has one rank.
struct JobShape {
  Transport transport;
  int ranks;
};

std::vector<JobShape> jobShapes();
void runRanks(const JobShape& shape, const std::function<void(const Communicator&)>& body);
/// A collective. Ranks of one colour end up together, in their old order.
std::unique_ptr<Communicator> split(const Communicator& ranks, int colour);

}  // namespace reprotune::test
