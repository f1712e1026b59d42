#include "tune/cache/quda_tsv.hpp"

#include "tune/cache/samples.hpp"

namespace reprotune::test {
namespace {

/// Bars stand for tabs.
std::string tabbed(const std::string& text) { return replaced(text, "|", "\t"); }

std::string qudaHead(const std::string& lastColumns, const std::string& padding = "          ") {
  return tabbed("tunecache|1.1.0|v1.1.0-sm_80|gpu_arch=sm_80|# Last updated Fri May  2 13:08:17 2025\n\n" + padding +
                "volume|name|aux|block.x|block.y|block.z|grid.x|grid.y|grid.z|shared_bytes|" + lastColumns +
                "comment\n");
}

struct QudaFile : Parsed {
  explicit QudaFile(std::string_view text) : layout(parseQudaCache(text, "q.tsv", *this, *this)) {}

  std::string written() const {
    std::vector<const Entry*> all;
    all.reserve(entries.size());
    for (const Entry& entry : entries) all.push_back(&entry);
    return formatQudaCache(layout, all);
  }

  QudaLayout layout;
};

const std::string timedRows = tabbed(
    "            4096|fill||32|1|1|1|1|1|0|3.40282e+38|# default\n"
    "         8x8x8x8|Norm2|,a=1,|96|2|1|40|1|3|768|2.5e-05|# 1.50 Gflop/s, 6.25 GB/s, 3 tries, tuning took 0.250000 "
    "seconds at Fri May  2 13:08:16 2025\n"
    "        bytes=64|memset|f.cpp,7|32|1|1|1|1|1|0|1.000e-06|# inf Gflop/s, -nan GB/s, tuned Mon Apr 14 13:48:54 "
    "2014\n");

TEST(QudaTsv, ReadsTheCellsAndTheComment) {
  const QudaFile file(qudaHead("time|") + timedRows);
  ASSERT_THAT(file.lines, ElementsAre(4, 5, 6));
  const Entry& norm = file.entries[1];
  EXPECT_EQ(norm.key, (EntryKey{"Norm2", "8x8x8x8", ",a=1,", "", ""}));
  EXPECT_EQ(norm.candidate, (Candidate{{96, 2, 1}, {40, 1, 3}, 768}));
  EXPECT_EQ(std::tie(norm.seconds, norm.gflops, norm.gbytes, norm.tuningSeconds), std::tuple(2.5e-5, 1.5, 6.25, 0.25));
  EXPECT_EQ(norm.tunedAt, "2025-05-02T13:08:16");
  EXPECT_TRUE(file.entries[0].pinned && file.entries[0].seconds == 0 && file.entries[0].key.aux.empty());
  EXPECT_EQ(file.entries[2].tunedAt, "2014-04-14T13:48:54");
  EXPECT_EQ(file.entries[2].gflops + file.entries[2].gbytes, 0);
}

TEST(QudaTsv, EveryLayoutComesBackThroughOurFormat) {
  const std::tuple<std::string, std::string, std::string> layouts[] = {
      {"", "", ""},
      {"time|", "0.001|", ""},
      {"aux.x|aux.y|aux.z|time|", "4|5|-1|0.001|", " aux.x=4 aux.y=5 aux.z=-1"},
      {"aux.x|aux.y|aux.z|aux.w|time|", "4|5|6|7|0.001|", " aux.w=7 aux.x=4 aux.y=5 aux.z=6"},
      {"shared_carve_out|aux.x|aux.y|aux.z|aux.w|time|", "50|4|5|6|7|0.001|",
       " aux.w=7 aux.x=4 aux.y=5 aux.z=6 shared_carve_out=50"},
  };
  for (const auto& [columns, cells, knobs] : layouts) {
    const std::string text = qudaHead(columns, "") + tabbed("8x8|k|a|64|1|1|2|1|1|0|" + cells + "# 1.00 Gflop/s\n");
    QudaFile file(text);
    ASSERT_EQ(file.entries.size(), 1U) << columns;
    EXPECT_EQ(toString(file.entries[0].candidate), "block=64 grid=2" + knobs);
    file.entries[0] = parseEntry(formatEntry(file.entries[0]));
    EXPECT_EQ(file.written(), text);
  }
}

TEST(QudaTsv, AFileAsPeopleLeaveItReadsAsACleanOne) {
  const std::string head = qudaHead("time|");
  const std::string clean = head + timedRows;
  const std::size_t cut = clean.find("        bytes");
  for (const std::string& text :
       {clean, replaced(clean, "\n", "\r"), replaced(clean, "\n", "\r\n"), replaced(clean, "\t", " "),
        replaced(clean, "\t", "    "), replaced(clean, "\n", "\n \t\n"), replaced(clean, "\n\n", "\n"),
        replaced(clean, "\n", "\t\t\n"), "\xef\xbb\xbf" + clean.substr(0, clean.size() - 1),
        replaced(clean, "f.cpp,7", "\"f.cpp,7\""), clean.substr(0, cut) + head + clean.substr(cut),
        clean.substr(0, cut - 1) + head + clean.substr(cut)}) {
    const QudaFile file(text);
    EXPECT_THAT(file.damage, IsEmpty());
    EXPECT_EQ(file.written(), clean) << text;
  }
}

TEST(QudaTsv, ADamagedRowIsNamedAndTheOthersLoad) {
  const std::pair<std::string, std::string> cases[] = {
      {"8|k|a|32|1|1|1|1|1|0|# c", "10 columns before the comment, where the file's layout has 11"},
      {"8|k|192|1|1|1|1|1|0|0.1|# c", "10 columns"},
      {"8 k a 32 1 1 1 1 1 0 # c", "10 columns"},
      {"8|k|a|32|1|1|1|1|1|0|0.1|7|# c", "12 columns"},
      {"8|k|a|3x|1|1|1|1|1|0|0.1|# c", "block.x holds '3x'"},
      {"8|k|a|32|1|1|1|-1|1|0|0.1|# c", "grid.y holds '-1'"},
      {"8|k|a|32|1|1|1|1|1|0|0,1|# c", "time holds '0,1'"},
      {"8|k|a|32|1|1|1|1|1|0|nan|# c", "time holds 'nan'"},
  };
  for (const auto& [row, cause] : cases) {
    const QudaFile file(qudaHead("time|") + tabbed(row) + "\n" + timedRows);
    EXPECT_THAT(file.lines, ElementsAre(5, 6, 7));
    EXPECT_THAT(file.damage, ElementsAre(testing::AllOf(testing::StartsWith("4: "), HasSubstr(cause))));
  }
}

TEST(QudaTsv, OtherFilesAreRefused) {
  EXPECT_THAT([] { QudaFile{timedRows}; }, throwsWith<Error>("q.tsv: no line names the columns"));
  EXPECT_THAT([] { QudaFile{replaced(qudaHead(""), "grid.y", "y")}; }, throwsWith<Error>("q.tsv:3: the columns must"));
  EXPECT_THAT([] { QudaFile{qudaHead("aux.\x9c|")}; }, throwsWith<Error>("q.tsv:3: 'aux.\\x9c' is no name"));
  EXPECT_THAT([] { QudaFile{qudaHead(R"(""#a""|)")}; }, throwsWith<Error>(R"(q.tsv:3: '"#a"' is no name)"));
  EXPECT_THAT([] { QudaFile{replaced(qudaHead("aux|"), "name\taux", "name\tauX")}; }, throwsWith<Error>("named twice"));
  EXPECT_THAT([] { QudaFile{"profile\t0.9.1\n"}; }, throwsWith<Error>("q.tsv:1: this is a profile"));
}

TEST(QudaTsv, OurOwnEntriesComeBackWhole) {
  Entry entry = sampleEntry("two words\t#\n");
  entry.key.aux = "tunecache\t";
  entry.candidate.knobs = {{"load", "wide"}};
  const std::string text = formatQudaCache(QudaLayout::standard(), std::vector<const Entry*>{&entry});
  EXPECT_EQ(formatEntry(QudaFile(text).entries.at(0)), formatEntry(entry));
}

TEST(QudaTsv, TextsThatLookLikeItsSyntaxComeBack) {
  const Entry quda = QudaFile(qudaHead("") + tabbed("8|k|tunecache|32|1|1|1|1|1|0|# c\n")).entries.at(0);
  std::vector<Entry> entries{quda};
  entries[0].extra = R"({"quda_comment":"# c; reprotune entry x"})";
  for (const Entry& base : {quda, sampleEntry("k")}) {
    for (const auto field : {&EntryKey::volume, &EntryKey::name, &EntryKey::aux}) {
      for (const char* text : {"Volume", "tunecache 1", "tunecache", "\"a\"", " a", "a\r", "#a", "\xef\xbb\xbf", ""}) {
        entries.emplace_back(base).key.*field = text;
      }
    }
  }
  QudaFile file(qudaHead(""));
  for (const Entry& entry : entries) {
    file.entries = {entry};
    const QudaFile again(file.written());
    ASSERT_EQ(again.entries.size(), 1U) << file.written();
    EXPECT_EQ(formatEntry(again.entries[0]), formatEntry(entry));
  }
}

TEST(QudaTsv, AKnobIsNeitherDroppedNorMadeUp) {
  QudaFile file(qudaHead("aux.x|") + tabbed("8|k|a|32|1|1|1|1|1|0|5|# c\n"));
  for (const std::vector<std::string>& columns : {std::vector<std::string>{}, {"aux.x", "aux.y"}}) {
    file.layout.knobs = columns;
    EXPECT_THAT([&] { file.written(); }, throwsWith<Error>("another version of QUDA"));
  }
}

}  // namespace
}  // namespace reprotune::test
