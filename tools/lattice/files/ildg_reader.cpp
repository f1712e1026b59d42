#include <algorithm>
#include <iterator>
#include <sstream>

#include <fmt/core.h>

#include "lattice/files/contents.hpp"
#include "lattice/files/lime.hpp"

namespace reprotune::lattice {
namespace {

/// A file's one gauge field, and the records that belong to it rather than to other data in the file.
class FieldRecords {
 public:
  FieldRecords(const InputFile& file, std::vector<LimeRecord> records) : file_(file), records_(std::move(records)) {
    const std::string_view type = count("ildg-binary-data") > 0 ? "ildg-binary-data" : "scidac-binary-data";
    if (count(type) == 0) file.fail("this LIME file has no record ildg-binary-data: it is truncated, or no gauge file");
    if (count(type) > 1) file.fail(fmt::format("it has {} records {}; extract the one to read", count(type), type));
    while (records_[links_].type != type) ++links_;
    // Writers of SciDAC's records end the message with a checksum. Others may have none, and are careless with flags.
    if (&links() == &records_.back() && !links().endsMessage && count("scidac-private-record-xml") > 0 &&
        count("scidac-checksum") == 0) {
      file.fail("the file is truncated: its last LIME message ends before the record scidac-checksum");
    }
  }

  const LimeRecord& links() const { return records_[links_]; }

  /// Descriptions usually come before their data, so this takes the nearest there.
  std::optional<XmlRecord> description(std::string_view type) const {
    for (std::size_t i = links_; i-- > 0;) {
      if (records_[i].type == type) return XmlRecord(file_, records_[i]);
    }
    return following(type);
  }

  /// A checksum usually follows its data, so one that follows other data is not ours.
  std::optional<XmlRecord> checksum() const {
    if (auto found = following("scidac-checksum")) return found;
    if (std::any_of(records_.begin(), records_.begin() + links_, isData)) return std::nullopt;
    return description("scidac-checksum");
  }

 private:
  static bool isData(const LimeRecord& record) { return record.type.ends_with("-binary-data"); }

  std::ptrdiff_t count(std::string_view type) const {
    return std::count_if(records_.begin(), records_.end(), [&](const LimeRecord& each) { return each.type == type; });
  }

  std::optional<XmlRecord> following(std::string_view type) const {
    for (std::size_t i = links_ + 1; i < records_.size() && !isData(records_[i]); ++i) {
      if (records_[i].type == type) return XmlRecord(file_, records_[i]);
    }
    return std::nullopt;
  }

  const InputFile& file_;
  std::vector<LimeRecord> records_;
  std::size_t links_ = 0;
};

void takeIldgFormat(const XmlRecord& format, FileContents& contents) {
  if (const auto field = format.find("field"); field && !field->is("su3gauge")) {
    field->refuse("only su3gauge can be read");
  }
  const Stated precision = format.require("precision");
  if (!precision.is("32") && !precision.is("64")) precision.refuse("it must be 32 or 64");
  contents.layout.precision = precision.is("32") ? 32 : 64;
  if (const auto rows = format.find("rows")) contents.layout.rows = static_cast<int>(rows->whole(2, 3));
  for (int mu = 0; mu < 4; ++mu) contents.extents[mu] = extentOf(format.require(fmt::format("l{}", "xyzt"[mu])));
}

void takeScidacFormat(const XmlRecord& ofFile, const XmlRecord& ofRecord, FileContents& contents) {
  if (const Stated count = ofRecord.require("datacount"); !count.is("4")) {
    count.refuse("a gauge field has 4 matrices a site");
  }
  const Stated precision = ofRecord.require("precision");
  if (!precision.is("F") && !precision.is("D")) precision.refuse("it must be F or D");
  contents.layout.precision = precision.is("F") ? 32 : 64;

  const Stated dims = ofFile.require("dims");
  std::istringstream stream(dims.text);
  const std::vector<std::string> words(std::istream_iterator<std::string>(stream), {});
  if (words.size() != 4) dims.refuse("a gauge field has 4 dimensions");
  for (int mu = 0; mu < 4; ++mu) contents.extents[mu] = extentOf({dims.place, "an extent in <dims>", words[mu]});
}

}  // namespace

std::optional<FileContents> ildgContents(const InputFile& file) {
  std::vector<LimeRecord> records = limeRecords(file);
  if (records.empty()) return std::nullopt;
  const FieldRecords field(file, std::move(records));

  FileContents contents;
  contents.format = FileFormat::ildg;
  contents.offset = field.links().offset;
  contents.length = field.links().length;
  if (const auto format = field.description("ildg-format")) {
    takeIldgFormat(*format, contents);
  } else {
    const auto ofFile = field.description("scidac-private-file-xml");
    const auto ofRecord = field.description("scidac-private-record-xml");
    if (!ofFile || !ofRecord) file.fail("this LIME file has no record ildg-format, so its dimensions are unknown");
    takeScidacFormat(*ofFile, *ofRecord, contents);
  }
  if (const auto sums = field.checksum()) {
    contents.checksum = Checksum{FileFormat::ildg, {sums->require("suma").hexWord(), sums->require("sumb").hexWord()}};
  }
  // Only as the root: a program that evolves our field may quote this record inside its own.
  if (const auto own = field.description("scidac-record-xml"); own && own->root() == "reprotuneChain") {
    contents.chain = chainOf(own->require("seed"), own->require("trajectories"), own->require("history"));
  }
  return contents;
}

}  // namespace reprotune::lattice
