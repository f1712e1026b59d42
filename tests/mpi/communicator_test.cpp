#include <cstdlib>
#include <limits>
#include <set>

#include <reprotune/mpi.hpp>

#include "tune/agree/contract.hpp"

namespace {

int attributeCalls = 0;

}  // namespace

// MPI's profiling interface lets a program count the library's calls.
int MPI_Comm_set_attr(MPI_Comm handle, int key, void* value) {  // NOLINT(readability-identifier-naming)
  ++attributeCalls;
  return PMPI_Comm_set_attr(handle, key, value);
}

namespace reprotune::test {
namespace {

const MpiCommunicator world(MPI_COMM_WORLD);

TEST(MpiCommunicator, GathersTextsOfDifferentLengths) {
  const std::vector<std::string> texts = world.allGather(std::string(world.rank(), '\0'));
  EXPECT_THAT(texts, testing::SizeIs(world.size()));
  for (std::size_t rank = 0; rank < texts.size(); ++rank) EXPECT_EQ(texts[rank], std::string(rank, '\0'));
}

TEST(MpiCommunicator, SumsWrapAround) {
  std::vector<std::int64_t> values(40, std::numeric_limits<std::int64_t>::max());
  world.allReduceSum(values);
  const std::uint64_t expected = std::uint64_t{std::numeric_limits<std::int64_t>::max()} * world.size();
  EXPECT_THAT(values, testing::Each(static_cast<std::int64_t>(expected)));
}

TEST(MpiCommunicator, BroadcastsMoreThanAnIntCanCount) {
  if (std::getenv("REPROTUNE_TEST_LARGE") == nullptr) GTEST_SKIP() << "needs 2 GB a rank; set REPROTUNE_TEST_LARGE";
  std::string bytes((std::size_t{1} << 31U) + 5, world.rank() == 0 ? 'x' : '\0');
  world.broadcast(std::as_writable_bytes(std::span(bytes)), 0);
  EXPECT_EQ(bytes.find_first_not_of('x'), std::string::npos);
}

TEST(MpiCommunicator, AReusedHandleGetsANewIdentityAndAKnownOneCostsNoCall) {
  std::set<std::uint64_t> identities{world.identity()};
  for (int round = 0; round < 3; ++round) {
    const std::unique_ptr<Communicator> copy = world.duplicate();
    const int callsBefore = attributeCalls;
    const std::uint64_t identity = copy->identity();
    EXPECT_TRUE(identities.insert(identity).second);
    EXPECT_TRUE(identities.contains(world.identity()));
    EXPECT_EQ(copy->identity(), identity);
    EXPECT_EQ(attributeCalls, callsBefore + 1);
  }
}

TEST(MpiCommunicator, TheNullCommunicatorIsRefused) {
  EXPECT_THAT([] { Tuner({}, MPI_COMM_NULL).finalize(); }, throwsWith<Error>("MPI_COMM_NULL"));
}

TEST(MpiMailbox, ClosingDrainsLongLettersThatNobodyAskedFor) {
  if (!world.allowsThreads()) GTEST_SKIP() << "needs MPI_THREAD_MULTIPLE";
  const std::unique_ptr<Mailbox> first = world.openMailbox();
  first->send((world.rank() + 1) % world.size(), std::string(1 << 20, 'x'));
  first->close();
  const std::unique_ptr<Mailbox> second = world.openMailbox();
  EXPECT_FALSE(second->receive());
  second->close();
}

TEST_P(Contract, TheApplicationsWildcardReceiveSeesNoneOfOurMessages) {
  onEveryRank([](Rank& rank) {
    std::string buffer(4096, '\0');
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Irecv(buffer.data(), 4096, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &request);
    Tuner tuner(rank.options, MPI_COMM_WORLD);
    tuner.launch(Scripted("plain", 1));
    Scripted collective("collective", 1);
    tuner.launchCollective(MPI_COMM_WORLD, collective);
    tuner.finalize();
    MPI_Status status;
    int cancelled = 0;
    MPI_Cancel(&request);
    MPI_Wait(&request, &status);
    MPI_Test_cancelled(&status, &cancelled);
    EXPECT_TRUE(cancelled);
  });
}

}  // namespace
}  // namespace reprotune::test
