add_library(mock_nccl MODULE mock_nccl.cpp)
reprotune_configure(mock_nccl)
target_include_directories(mock_nccl PRIVATE ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(mock_nccl PRIVATE MPI::MPI_CXX)

reprotune_add_test(collectives SOURCES collectives_test.cpp nccl_test.cpp ranked_sums_test.cpp
                   LIBRARIES reprotune::kernels test_mpi_main RANKS 1 2 3 4 LABELS mpi)
add_dependencies(test_collectives mock_nccl)
target_compile_definitions(test_collectives PRIVATE REPROTUNE_MOCK_NCCL="$<TARGET_FILE:mock_nccl>")
reprotune_register_test(collectives.2ranks BACKENDS cuda
                        COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 2 $<TARGET_FILE:test_collectives>)
