#pragma once

#include <memory>

#include "tune/agree/agreement.hpp"
#include "tune/agree/job_directory.hpp"
#include "tune/agree/rules.hpp"
#include "tune/cache/store.hpp"

namespace reprotune::detail {

/// What a transport between several ranks starts from. `ranks` and `log` outlive it.
struct Job {
  const Communicator& ranks;
  Rules rules;
  std::unique_ptr<Store> store;  ///< Null except on the coordinator.
  Log& log;
};

std::unique_ptr<Agreement> makeSingleAgreement(std::unique_ptr<Store> store);
/// A collective.
std::unique_ptr<Agreement> makeServiceAgreement(Job job);
std::unique_ptr<Agreement> makeDirectoryAgreement(Job job, JobDirectory directory);
std::unique_ptr<Agreement> makeIsolatedAgreement(Job job);

}  // namespace reprotune::detail
