#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "lattice/files/input_file.hpp"

/// LIME, the container of ILDG and SciDAC files: a sequence of typed records, grouped into messages.
namespace reprotune::lattice {

struct LimeRecord {
  std::string type;
  std::uint64_t offset = 0;  ///< Of the data.
  std::uint64_t length = 0;
  bool endsMessage = false;
};

/// All records, each within the file; none if the file does not start as LIME does.
std::vector<LimeRecord> limeRecords(const InputFile& file);

enum class InMessage : std::uint16_t { first = 0x8000, middle = 0, last = 0x4000 };

/// What comes before `length` bytes of data, which must then be padded to a multiple of 8.
std::string limeHeader(std::string_view type, InMessage position, std::uint64_t length);
/// A whole record.
std::string limeText(std::string_view type, InMessage position, std::string text);

}  // namespace reprotune::lattice
