reprotune_add_test(gauge_files SOURCES gauge_file_test.cpp LIBRARIES lattice_files LABELS kernels)
# Open MPI otherwise starts a daemon for each of these many short runs.
reprotune_add_script_test(lattice.plaquette test_plaquette.py BACKENDS host cuda
                          ENVIRONMENT OMPI_MCA_ess_singleton_isolated=1)
