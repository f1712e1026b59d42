#include <utility>

#include "tune/agree/store_archive.hpp"
#include "tune/agree/transports.hpp"

namespace reprotune::detail {
namespace {

/// With one rank there is nobody to wait for, and the store settles everything with other jobs.
class SingleAgreement final : public Agreement {
 public:
  explicit SingleAgreement(std::unique_ptr<Store> store) : store_(std::move(store)) {}

  Transport transport() const override { return Transport::single; }
  std::optional<Entry> claim(const EntryKey& key, std::int64_t generation) override {
    return latestDecision(*store_, key, generation);
  }
  Entry propose(const Entry& entry) override { return store_->commit(entry).entry; }
  void abandon(const EntryKey& /*key*/) noexcept override {}
  void finalize() override {}

 private:
  std::unique_ptr<Store> store_;
};

}  // namespace

std::unique_ptr<Agreement> makeSingleAgreement(std::unique_ptr<Store> store) {
  return std::make_unique<SingleAgreement>(std::move(store));
}

}  // namespace reprotune::detail
