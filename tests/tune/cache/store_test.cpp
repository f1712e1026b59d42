#include <thread>

#include "tune/cache/samples.hpp"

namespace reprotune::test {
namespace {

namespace fs = std::filesystem;
using StoreTest = CacheDirectory;

TEST_F(StoreTest, ACommitIsInTheFileWhenItReturns) {
  directory = scratch / "new/cache";
  Store store = open();
  EXPECT_TRUE(store.commit(sampleEntry("a")).saved);
  EXPECT_EQ(readFile(directory / "tunecache.jsonl"), headerLine() + sampleLine("a"));
  EXPECT_EQ(messages.text(), "");
}

TEST_F(StoreTest, ALaterJobAdoptsTheFirstCommit) {
  Store one = open();
  Store two = open();
  one.commit(sampleEntry("a", 32));
  const Committed second = two.commit(sampleEntry("a", 64));
  EXPECT_EQ(second.entry.candidate.block.x, 32U);
  EXPECT_TRUE(second.saved);
  EXPECT_EQ(two.commit(sampleEntry("a", 256, 1)).entry.candidate.block.x, 256U);
  EXPECT_EQ(one.commit(sampleEntry("a", 512, 1)).entry.candidate.block.x, 256U);
  EXPECT_EQ(readFile(file), headerLine() + sampleLine("a", 32) + sampleLine("a", 256, 1));
  EXPECT_EQ(messages.text(), "");
}

TEST_F(StoreTest, ThreadsAndStoresOfOneProcessExcludeEachOther) {
  constexpr int keys = 15;
  Store stores[] = {open(), open()};
  std::vector<std::string> used[4];
  std::vector<std::thread> threads;
  threads.reserve(4);
  for (unsigned t = 0; t < 4; ++t) {
    threads.emplace_back([&, t] {
      for (int k = 0; k < keys; ++k) {
        const Entry entry = stores[t % 2].commit(sampleEntry(std::to_string(100 + k), 32 << t)).entry;
        used[t].push_back(entry.key.name + '=' + toString(entry.candidate.block));
        if (t == 0) rewriteCache(file, [](std::string_view text) { return std::string(text); });
      }
    });
  }
  for (std::thread& thread : threads) thread.join();
  EXPECT_THAT(used, testing::Each(onDisk()));
  const std::string text = readFile(file);
  EXPECT_EQ(std::count(text.begin(), text.end(), '\n'), keys + 1);
  EXPECT_EQ(messages.text(), "");
}

TEST_F(StoreTest, AnAppendAfterATornLineIsWhole) {
  const std::string torn = headerLine() + sampleLine("a") + sampleLine("b").substr(0, 40);
  writeFile(file, torn);
  open().commit(sampleEntry("b", 64));
  EXPECT_EQ(readFile(file), torn + "\n" + sampleLine("b", 64));
  EXPECT_EQ(messages.count("tunecache.jsonl:3: this line is damaged"), 1);
  EXPECT_THAT(onDisk(), ElementsAre("a=128", "b=64"));
}

TEST_F(StoreTest, AnAppendInProgressIsReadOnceItIsWhole) {
  Store store = open();
  appendToFile(headerLine() + sampleLine("a").substr(0, 40));
  store.refresh();
  appendToFile(sampleLine("a").substr(40) + "junk\n");
  store.refresh();
  EXPECT_THAT(decisionsOf(store.catalog()), ElementsAre("a=128"));
  EXPECT_EQ(messages.count("damaged"), 1);
  EXPECT_EQ(messages.count("tunecache.jsonl:3:"), 1);
}

TEST_F(StoreTest, OnlyWhatWasAppendedIsReadAgain) {
  Follower follower;
  EXPECT_FALSE(follower.poll(file));
  for (int i = 0; i < 50; ++i) appendToFile(sampleLine("a"));
  EXPECT_TRUE(follower.poll(file).value().fromStart);
  EXPECT_FALSE(follower.poll(file));
  appendToFile(sampleLine("b"));
  const Follower::News news = follower.poll(file).value();
  EXPECT_EQ(news.text, sampleLine("b"));
  EXPECT_EQ(news.firstLine, 51U);
}

TEST_F(StoreTest, CommitsSurviveARewriteAndFollowIt) {
  Store store = open();
  store.commit(sampleEntry("b"));
  fs::permissions(file, fs::perms(0664));
  rewriteCache(file, [](std::string_view text) { return sampleLine("a", 32) + std::string(text); });
  EXPECT_EQ(store.commit(sampleEntry("a", 64)).entry.candidate.block.x, 32U);
  store.commit(sampleEntry("c"));
  EXPECT_THAT(onDisk(), ElementsAre("a=32", "b=128", "c=128"));
  EXPECT_EQ(fs::status(file).permissions(), fs::perms(0664));
  EXPECT_EQ(messages.text(), "");
}

TEST_F(StoreTest, ALinkedFileIsRewrittenInItsOwnPlace) {
  writeFile(scratch / "kept.jsonl", "");
  fs::create_symlink("kept.jsonl", file);
  rewriteCache(file, [](std::string_view) { return sampleLine("a"); });
  EXPECT_TRUE(fs::is_symlink(file));
  EXPECT_EQ(readFile(scratch / "kept.jsonl"), sampleLine("a"));
}

TEST_F(StoreTest, ALinkLeadsToAFileThatIsYetToBeMade) {
  fs::create_symlink("later.jsonl", file);
  EXPECT_EQ(lockPathOf(file), lockPathOf(scratch / "later.jsonl"));
  replaceFile(file, sampleLine("a"));
  EXPECT_EQ(readFile(scratch / "later.jsonl"), sampleLine("a"));

  fs::create_symlink("absent/../loop", scratch / "loop");
  EXPECT_EQ(withoutLinks(scratch / "loop"), scratch / "loop");
}

TEST_F(StoreTest, ADecisionStandsForTheRunWhateverHappensToTheFile) {
  const std::function<void()> edits[] = {
      [&] { fs::remove(file); },
      [&] { fs::resize_file(file, 0); },
      [&] { writeFile(file, headerLine() + sampleLine("a", 1024) + sampleLine("z")); },
      [&] { replaceFile(file, headerLine() + sampleLine("a", 256)); },
      [&] { appendToFile(sampleLine("a", 1000)); },
  };
  for (const auto& edit : edits) {
    fs::remove(file);
    Messages said;
    Log ownLog(0, said.sink());
    Store store(directory, Store::Access::readWrite, ownLog);
    store.commit(sampleEntry("a", 128));
    edit();
    EXPECT_TRUE(store.commit(sampleEntry("b")).saved);
    const Committed again = store.commit(sampleEntry("a", 64));
    EXPECT_EQ(again.entry.candidate.block.x, 128U);
    EXPECT_EQ(again.saved, onDisk().front() == "a=128");
    EXPECT_THAT(onDisk(), testing::Contains("b=128"));
    EXPECT_EQ(said.count("changed during this run"), 1) << said.text();
  }
}

TEST_F(StoreTest, ConflictsAreNamedWithBothLines) {
  writeFile(file, sampleLine("a", 64) + sampleLine("a", 32) + sampleLine("b", 32) + sampleLine("b", 64) +
                      sampleLine("b", 256, 1) + sampleLine("c") + sampleLine("c"));
  EXPECT_THAT(decisionsOf(open().catalog()), ElementsAre("a=32", "b=256", "c=128"));
  EXPECT_THAT(messages.text(), HasSubstr("tunecache.jsonl:1: this entry for 'a' [4096] conflicts with line 2"));
  EXPECT_EQ(messages.count("conflicts"), 1);
}

TEST_F(StoreTest, ManyDamagedLinesGiveFewWarnings) {
  writeFile(file, replaced(std::string(25, 'x'), "x", "x\n"));
  open();
  EXPECT_EQ(messages.count("damaged"), 10);
  EXPECT_EQ(messages.count("15 more problems"), 1);
}

TEST_F(StoreTest, ReadOnlyAndInMemoryStoresCreateNothing) {
  for (const fs::path& path : {scratch / "absent", scratch.path(), fs::path()}) {
    Store store(path, path.empty() ? Store::Access::readWrite : Store::Access::readOnly, log);
    EXPECT_FALSE(store.commit(sampleEntry("a", 32)).saved);
    EXPECT_EQ(store.commit(sampleEntry("a", 64)).entry.candidate.block.x, 32U);
  }
  EXPECT_TRUE(fs::is_empty(directory));
  EXPECT_EQ(messages.text(), "");
}

TEST_F(StoreTest, QudasFilesAreNeitherReadNorTouched) {
  for (const char* name : {"tunecache.tsv", "tunecache.lock"}) writeFile(scratch / name, "QUDA's");
  EXPECT_TRUE(open().commit(sampleEntry("a")).saved);
  for (const char* name : {"tunecache.tsv", "tunecache.lock"}) EXPECT_EQ(readFile(scratch / name), "QUDA's");
  EXPECT_EQ(messages.text(), "");
}

}  // namespace
}  // namespace reprotune::test
