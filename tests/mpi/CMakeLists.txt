add_library(test_mpi_main STATIC main.cpp)
reprotune_configure(test_mpi_main)
target_link_libraries(test_mpi_main PUBLIC test_support reprotune::mpi)
