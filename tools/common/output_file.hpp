#pragma once

#include <cstdio>
#include <filesystem>
#include <string_view>

namespace reprotune::tools {

/// Writes a file of any size, all or nothing: the old one stays until `commit`. Its permissions and any symbolic link
/// to it are kept. A pipe or a device is written directly. Failures throw, and name the file and the cause.
class OutputFile {
 public:
  explicit OutputFile(std::filesystem::path path);
  ~OutputFile();
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;

  /// Throws now what the constructor would throw later, so that a long run does not end in a bad path.
  static void probe(const std::filesystem::path& path);

  void write(std::string_view text);
  /// Later writes replace the bytes from the start on. A pipe cannot do this.
  void rewind();
  void commit();

 private:
  void check(bool succeeded) const;

  std::filesystem::path path_;
  std::filesystem::path target_;
  std::filesystem::path temporary_;  // Empty if there is nothing to rename or remove.
  std::FILE* file_ = nullptr;
};

}  // namespace reprotune::tools
