#include <cstdio>

#include <reprotune/mpi.hpp>
#include <reprotune/tuner.hpp>

int main(int argc, char** argv) {
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
  reprotune::Tuner tuner({}, MPI_COMM_WORLD);
  tuner.launch({.key = {"greet"}}, [](const reprotune::TuneParam&) { std::puts("launched"); });
  tuner.finalize();
  MPI_Finalize();
}
