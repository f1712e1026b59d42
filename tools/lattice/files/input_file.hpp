#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <string>
#include <string_view>

namespace reprotune::lattice {

/// A regular file, read at any offset. Failures throw `Error`, and name the file and the cause.
class InputFile {
 public:
  explicit InputFile(const std::filesystem::path& path);

  /// The path, fit for a message.
  const std::string& name() const { return name_; }
  std::uint64_t size() const { return size_; }

  /// Exactly `count` bytes.
  std::string read(std::uint64_t offset, std::size_t count) const;
  /// As many of the first `most` bytes as there are.
  std::string start(std::size_t most) const;

  [[noreturn]] void fail(std::string_view cause) const;

 private:
  mutable std::ifstream stream_;
  std::string name_;
  std::uint64_t size_ = 0;
};

}  // namespace reprotune::lattice
