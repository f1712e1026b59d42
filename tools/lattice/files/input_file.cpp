#include "lattice/files/input_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include <fmt/core.h>

#include "tune/text.hpp"

namespace reprotune::lattice {

// Without O_NONBLOCK, opening a named pipe would wait for its writer.
InputFile::InputFile(const std::filesystem::path& path)
    : file_(path, O_RDONLY | O_NONBLOCK), name_(detail::printable(path.native())), size_(file_.status().size) {
  if (std::filesystem::is_directory(path)) fail("this is a directory, not a gauge file");
  if (!std::filesystem::is_regular_file(path)) fail("this is a pipe or a device; save the field to a file first");
}

std::string InputFile::read(std::uint64_t offset, std::size_t count) const {
  std::string bytes(count, '\0');
  for (std::size_t done = 0; done < count;) {
    const ssize_t got = TEMP_FAILURE_RETRY(pread(file_.descriptor(), &bytes[done], count - done, offset + done));
    if (got < 0) throw detail::FileError("read", name_, errno);
    if (got == 0) fail("the file was truncated while it was being read");
    done += got;
  }
  return bytes;
}

std::string InputFile::start(std::size_t most) const { return read(0, std::min<std::uint64_t>(most, size_)); }

void InputFile::fail(std::string_view cause) const { throw Error(fmt::format("{}: {}", name_, cause)); }

}  // namespace reprotune::lattice
