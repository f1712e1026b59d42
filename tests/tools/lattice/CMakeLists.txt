add_subdirectory(files)

reprotune_add_test(lattice SOURCES dirac_test.cpp geometry_test.cpp hmc_test.cpp math_test.cpp LIBRARIES lattice_qcd
                   BACKENDS host cuda)
reprotune_add_script_test(lattice.propagator test_propagator.py BACKENDS host cuda)
reprotune_add_script_test(lattice.hmc test_hmc.py BACKENDS host cuda)
foreach(check Replay Exact PureGauge TwoFlavours)
  reprotune_register_test(lattice.full_size.${check} BACKENDS cuda LABELS full_size
                          COMMAND ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/test_full_size.py ${check})
endforeach()
