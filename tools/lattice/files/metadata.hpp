#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lattice/files/lime.hpp"
#include "lattice/files/stated.hpp"

/// The LIME records that hold text.
namespace reprotune::lattice {

/// The flat XML that describes a field. It is searched, not validated.
class XmlRecord {
 public:
  XmlRecord(const InputFile& file, const LimeRecord& record);

  /// The name of the outermost element.
  std::string_view root() const;
  /// The text of the first element of this name, in any namespace.
  std::optional<Stated> find(std::string_view name) const;
  Stated require(std::string_view name) const;

 private:
  struct Element {
    std::string name;
    std::string text;
  };

  std::string place_;
  std::vector<Element> elements_;
};

/// The plaquette in tmLQCD's record xlf-info, which is either lines of `key = value` or XML.
std::optional<Stated> xlfPlaquette(const InputFile& file, const LimeRecord& record);

}  // namespace reprotune::lattice
