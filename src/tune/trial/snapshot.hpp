#pragma once

#include <memory>

#include <reprotune/backend.hpp>

namespace reprotune::detail {

/// A packed copy of one range: on the device where there is room, else on the host.
class Snapshot {
 public:
  /// Copies the range, in order on the stream. Throws `OutOfMemory` if neither has room.
  Snapshot(const Buffer& range, Backend& backend, Stream stream);

  /// Copies it back, in order on the stream.
  void restore() const;
  const Buffer& range() const { return range_; }
  /// The copy itself, as a range without gaps.
  Buffer packed() const;

 private:
  struct Release {
    Backend* backend;
    Stream stream;
    Memory memory;
    void operator()(void* data) const noexcept;
  };

  Buffer range_;
  std::unique_ptr<void, Release> copy_;
};

}  // namespace reprotune::detail
