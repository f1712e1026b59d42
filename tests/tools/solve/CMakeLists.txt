reprotune_add_test(solve SOURCES krylov_test.cpp market_test.cpp LIBRARIES solve_market tools_krylov)
reprotune_add_script_test(solve.answers test_answers.py BACKENDS host cuda)
reprotune_add_script_test(solve.same_bits test_same_bits.py BACKENDS host cuda LABELS mpi)
