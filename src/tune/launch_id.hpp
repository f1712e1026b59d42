#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include <reprotune/tunable.hpp>

#include "tune/cache/entry.hpp"

namespace reprotune::detail {

/// A launch's key as the kernel gave it, in views and numbers. Making, hashing and comparing one allocates nothing.
struct LaunchId {
  LaunchId(const Tunable& kernel, const TuneKey& kernelKey, Determinism level)
      : key(kernelKey), version(kernel.version()), determinism(level) {
    kernel.buffers(buffers);
  }

  std::size_t hash() const;
  bool isBucketed() const;
  /// The key as the cache stores it.
  EntryKey format(const std::string& device) const;

  const TuneKey& key;
  Buffers buffers;
  std::int64_t version;
  Determinism determinism;
  std::uint64_t communicator = 0;  ///< Its identity, for a collective launch.
};

/// A `LaunchId` that owns its text.
class StoredLaunchId {
 public:
  explicit StoredLaunchId(const LaunchId& id);

  bool matches(const LaunchId& id) const;

 private:
  struct Part {
    std::string text;
    std::int64_t number;
    KeyPart::Kind kind;
  };
  using Field = std::vector<Part>;

  static Field store(const KeyField& field);
  static bool matches(const Field& stored, const KeyField& field);

  Field name_, volume_, aux_;
  std::uint64_t typeCode_;
  std::int64_t version_;
  Determinism determinism_;
  std::uint64_t communicator_;
};

}  // namespace reprotune::detail
