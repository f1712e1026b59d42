#include "tune/launch_id.hpp"

#include <algorithm>
#include <cstring>
#include <functional>

#include <reprotune/digest.hpp>

namespace reprotune::detail {
namespace {

/// A text of up to 8 bytes is told from any other of its length by this number, which spares a hit two library calls
/// for each such part.
std::uint64_t shortTextCode(std::string_view text) {
  if (text.size() < 4) return text.empty() ? 0 : text.front() * 0x10000 + text[text.size() / 2] * 0x100 + text.back();
  std::uint32_t head = 0, tail = 0;
  std::memcpy(&head, text.data(), sizeof head);
  std::memcpy(&tail, text.data() + text.size() - sizeof tail, sizeof tail);
  return std::uint64_t{head} << 32U | tail;
}

bool isShort(std::string_view text) { return text.size() <= 8; }

}  // namespace

std::size_t LaunchId::hash() const {
  constexpr std::uint64_t multiplier = 0x9e3779b97f4a7c15U;
  std::uint64_t sum = (buffers.typeCode() << 2U | static_cast<unsigned>(determinism)) * multiplier + version;
  for (const KeyField* field : {&key.name, &key.volume, &key.aux}) {
    for (const KeyPart& part : field->parts()) {
      const std::string_view text = part.text();
      sum = sum * multiplier + part.number() +
            (isShort(text) ? shortTextCode(text) : std::hash<std::string_view>()(text));
    }
  }
  return Digest::term(communicator, sum, ElementType::u64);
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
    return a.number == b.number() && a.kind == b.kind() && a.text.size() == b.text().size() &&
           (isShort(a.text) ? shortTextCode(a.text) == shortTextCode(b.text()) : a.text == b.text());
  });
}

}  // namespace reprotune::detail
