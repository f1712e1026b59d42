reprotune_add_test(gauge_files SOURCES gauge_file_test.cpp LIBRARIES lattice_files LABELS kernels)
reprotune_add_script_test(lattice.plaquette test_plaquette.py BACKENDS host cuda)
