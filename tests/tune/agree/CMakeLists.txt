# One suite for all transports. It runs here on threads that pose as ranks, and in tests/mpi on MPI.
add_library(agree_contract OBJECT cache_contract.cpp collective_contract.cpp contract.cpp faulty_locks.cpp
                                  launch_contract.cpp)
reprotune_configure(agree_contract)
target_compile_options(agree_contract PRIVATE -O0)
target_link_libraries(agree_contract PUBLIC test_support)
target_link_options(agree_contract INTERFACE LINKER:--wrap=fcntl)

reprotune_add_test(agree SOURCES peer_test.cpp simulator.cpp simulator_test.cpp thread_ranks.cpp
                   LIBRARIES agree_contract LABELS core)
