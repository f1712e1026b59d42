reprotune_add_test(solve SOURCES krylov_test.cpp market_test.cpp LIBRARIES solve_market tools_krylov)
