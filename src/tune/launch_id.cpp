#include "tune/launch_id.hpp"

#include <algorithm>
#include <functional>

namespace reprotune::detail {

std::size_t LaunchId::hash() const {
  // An odd multiplier carries every input bit upward, and tables index by the top bits.
  constexpr std::uint64_t multiplier = 0x9e3779b97f4a7c15U;
  std::uint64_t sum = (buffers.typeCode() << 2U | static_cast<unsigned>(determinism)) * multiplier + version;
  for (const KeyField* field : {&key.name, &key.volume, &key.aux}) {
    for (const KeyPart& part : field->parts()) {
      sum = sum * multiplier + part.number() + (part.text().empty() ? 0 : std::hash<std::string_view>()(part.text()));
    }
  }
  return (sum * multiplier + communicator) * multiplier;
}

bool LaunchId::isBucketed() const {
  const auto hasBucket = [](const KeyField& field) {
    return std::ranges::any_of(field.parts(), [](const KeyPart& part) { return part.kind() == KeyPart::Kind::bucket; });
  };
  return hasBucket(key.volume) || hasBucket(key.aux);
}

EntryKey LaunchId::format(const std::string& device) const {
  return {
      key.name.join(','), key.volume.join('x'), key.aux.join(','), device, buffers.typeNames(), determinism, version};
}

StoredLaunchId::StoredLaunchId(const LaunchId& id)
    : name_(store(id.key.name)),
      volume_(store(id.key.volume)),
      aux_(store(id.key.aux)),
      typeCode_(id.buffers.typeCode()),
      version_(id.version),
      determinism_(id.determinism),
      communicator_(id.communicator) {}

bool StoredLaunchId::matches(const LaunchId& id) const {
  return typeCode_ == id.buffers.typeCode() && version_ == id.version && determinism_ == id.determinism &&
         communicator_ == id.communicator && matches(volume_, id.key.volume) && matches(name_, id.key.name) &&
         matches(aux_, id.key.aux);
}

StoredLaunchId::Field StoredLaunchId::store(const KeyField& field) {
  Field stored;
  for (const KeyPart& part : field.parts()) stored.push_back({std::string(part.text()), part.number(), part.kind()});
  return stored;
}

bool StoredLaunchId::matches(const Field& stored, const KeyField& field) {
  return std::ranges::equal(stored, field.parts(), [](const Part& a, const KeyPart& b) {
    return a.number == b.number() && a.kind == b.kind() && a.text == b.text();
  });
}

}  // namespace reprotune::detail
