reprotune_add_test(solve SOURCES krylov_test.cpp market_test.cpp LIBRARIES solve_market tools_krylov)
reprotune_add_script_test(solve.answers test_answers.py BACKENDS host cuda)
reprotune_add_script_test(solve.same_bits test_same_bits.py BACKENDS host cuda)
foreach(problem Stiffness Poisson Replay Gcr)
  reprotune_register_test(solve.full_size.${problem} BACKENDS cuda LABELS full_size
                          COMMAND ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/test_full_size.py ${problem})
endforeach()
