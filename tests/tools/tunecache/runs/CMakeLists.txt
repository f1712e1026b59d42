reprotune_add_test(tunecache_runs SOURCES divergence_test.cpp guilty_set_test.cpp output_pattern_test.cpp
                   LIBRARIES tunecache_runs)

add_executable(planted planted.cpp)
reprotune_configure(planted)
set_target_properties(planted PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests/bin)
target_link_libraries(planted PRIVATE reprotune::tune $<TARGET_NAME_IF_EXISTS:reprotune::mpi> fmt::fmt)

reprotune_add_script_test(tunecache_bisect test_bisect.py)
reprotune_add_script_test(tunecache_verify test_verify.py ENVIRONMENT REPROTUNE_TEST_PLANTED=$<TARGET_FILE:planted>
                          REPROTUNE_TEST_CMAKE=${CMAKE_COMMAND} REPROTUNE_TEST_CTEST=${CMAKE_CTEST_COMMAND})
reprotune_add_script_test(tunecache_examples test_examples.py)
