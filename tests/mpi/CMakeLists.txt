add_library(test_mpi_main OBJECT main.cpp yielding.cpp)
reprotune_configure(test_mpi_main)
target_link_libraries(test_mpi_main PUBLIC test_support reprotune::mpi)

reprotune_add_test(mpi SOURCES c_api_test.cpp communicator_test.cpp mpi_ranks.cpp LIBRARIES agree_contract test_mpi_main
                   RANKS 1 2 3 4 LABELS mpi)
target_sources(test_mpi PRIVATE many_results_test.cpp)
target_link_libraries(test_mpi PRIVATE reprotune::kernels)
foreach(ranks 2 3 4)
  reprotune_register_test(mpi.${ranks}ranks.single LABELS mpi ENVIRONMENT REPROTUNE_TEST_THREADS=single
                          COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks} $<TARGET_FILE:test_mpi>)
endforeach()

# It needs a main function of its own, to outlive MPI.
add_executable(test_mpi_ending ending.cpp)
reprotune_configure(test_mpi_ending)
set_target_properties(test_mpi_ending PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
target_link_libraries(test_mpi_ending PRIVATE reprotune::mpi)
add_dependencies(mpi_tests test_mpi_ending)
reprotune_register_test(mpi.ending LABELS mpi
                        COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 2 $<TARGET_FILE:test_mpi_ending>)

add_subdirectory(collectives)
