// A tuner that is never finalized outlives MPI_Finalize, with its service thread still polling.

#include <chrono>
#include <cstdio>
#include <string_view>
#include <thread>

#include <reprotune/mpi.hpp>
#include <reprotune/tuner.hpp>

namespace {

template <class Work>
bool failsWith(std::string_view part, Work work) {
  try {
    work();
  } catch (const reprotune::Error& error) {
    if (std::string_view(error.what()).find(part) != std::string_view::npos) return true;
    std::puts(error.what());
  }
  return false;
}

}  // namespace

int main(int argc, char** argv) {
  const reprotune::Options options{.resourcePath = "", .backend = reprotune::BackendKind::host};
  const bool refusedEarly = failsWith("after MPI_Init", [&] { reprotune::Tuner(options, MPI_COMM_WORLD).finalize(); });

  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
  reprotune::Tuner tuner(options, MPI_COMM_WORLD);
  const auto launch = [&](const char* name) { tuner.launch({.key = {name}}, [](const reprotune::TuneParam&) {}); };
  launch("decided");
  MPI_Barrier(MPI_COMM_WORLD);
  MPI_Finalize();

  std::this_thread::sleep_for(std::chrono::milliseconds(20));
  launch("decided");
  const bool refusedLate = failsWith("before MPI_Finalize", [&] { launch("new"); }) &&
                           failsWith("before MPI_Finalize", [&] { tuner.finalize(); });
  return refusedEarly && refusedLate ? 0 : 1;
}
