#include "common/ranks.hpp"

#include <exception>
#include <stdexcept>

namespace reprotune::tools {

void Ranks::startSend(int /*to*/, std::span<const std::byte> /*bytes*/) {
  throw std::logic_error("a job of one rank has nobody to send to");
}

void Ranks::startReceive(int /*from*/, std::span<std::byte> /*bytes*/) {
  throw std::logic_error("a job of one rank has nobody to receive from");
}

std::int64_t Ranks::sum(std::int64_t value) const {
  if (communicator() != nullptr) communicator()->allReduceSum({&value, 1});
  return value;
}

double Ranks::max(double value) const {
  if (communicator() != nullptr) communicator()->allReduceMax({&value, 1});
  return value;
}

std::string Ranks::firstText(const std::string& text) const {
  if (communicator() == nullptr) return text;
  for (const std::string& given : communicator()->allGather(text)) {
    if (!given.empty()) return given;
  }
  return {};
}

void Ranks::onRoot(FunctionRef<void()> work) const {
  std::exception_ptr failure;
  try {
    if (isRoot()) work();
  } catch (...) {
    failure = std::current_exception();
  }
  if (sum(failure ? 1 : 0) == 0) return;
  if (failure) std::rethrow_exception(failure);
  throw std::runtime_error("rank 0 has failed");
}

}  // namespace reprotune::tools
