#include <algorithm>
#include <chrono>
#include <thread>
#include <vector>

#include <reprotune/mpi.hpp>

#include "common/job.hpp"

namespace reprotune::tools {
namespace {

using namespace std::chrono_literals;

constexpr int dataTag = 1;
constexpr int failureTag = 2;

/// MPI's errors keep their default handler here, and end the job.
class MpiJob final : public Job {
 public:
  explicit MpiJob(bool multipleThreads) {
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, multipleThreads ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &provided);
    alone_ = world_.size() == 1;
    MPI_Comm node = MPI_COMM_NULL;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_rank(node, &nodeRank_);
    MPI_Comm_free(&node);
  }

  const Communicator* communicator() const override { return alone_ ? nullptr : &world_; }
  int nodeRank() const override { return nodeRank_; }

  void startSend(int to, std::span<const std::byte> bytes) override { start(MPI_Isend, to, bytes); }
  void startReceive(int from, std::span<std::byte> bytes) override { start(MPI_Irecv, from, bytes); }

  void wait() override {
    MPI_Waitall(static_cast<int>(requests_.size()), requests_.data(), MPI_STATUSES_IGNORE);
    requests_.clear();
  }

  /// A rank that fails tells all others, and listens for a while. The lowest that is known to have failed reports.
  bool electReporter() override {
    const bool inTransfer = !requests_.empty();
    for (int other = 0; other < size(); ++other) {
      if (other != rank())
        MPI_Isend(nullptr, 0, MPI_BYTE, other, failureTag, MPI_COMM_WORLD, &requests_.emplace_back());
    }
    int failed = 1;
    const auto deadline = std::chrono::steady_clock::now() + listeningTime;
    while (failed < size() && std::chrono::steady_clock::now() < deadline) {
      int arrived = 0;
      MPI_Status note;
      MPI_Iprobe(MPI_ANY_SOURCE, failureTag, MPI_COMM_WORLD, &arrived, &note);
      if (arrived == 0) {
        std::this_thread::sleep_for(1ms);
        continue;
      }
      MPI_Recv(nullptr, 0, MPI_BYTE, note.MPI_SOURCE, failureTag, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      reports_ = reports_ && rank() < note.MPI_SOURCE;
      ++failed;
    }
    mustAbort_ = failed < size() || inTransfer;
    return reports_;
  }

  void end() override {
    if (mustAbort_) {
      if (!reports_) std::this_thread::sleep_for(5 * listeningTime);  // The reporter ends the job, once it has spoken.
      MPI_Abort(MPI_COMM_WORLD, exitError);
    }
    wait();
    MPI_Finalize();
  }

 private:
  static constexpr auto listeningTime = 1s;

  /// In pieces, as MPI counts in `int`.
  template <class Transfer, class Byte>
  void start(Transfer transfer, int peer, std::span<Byte> bytes) {
    constexpr std::size_t piece = std::size_t{1} << 30U;
    for (std::size_t done = 0; done < bytes.size(); done += piece) {
      transfer(bytes.data() + done, static_cast<int>(std::min(piece, bytes.size() - done)), MPI_BYTE, peer, dataTag,
               MPI_COMM_WORLD, &requests_.emplace_back());
    }
  }

  MpiCommunicator world_{MPI_COMM_WORLD};
  bool alone_ = true;
  int nodeRank_ = 0;
  std::vector<MPI_Request> requests_;
  bool reports_ = true;
  bool mustAbort_ = false;
};

}  // namespace

std::unique_ptr<Job> Job::start(bool multipleThreads) { return std::make_unique<MpiJob>(multipleThreads); }

}  // namespace reprotune::tools
