add_subdirectory(files)

set(kernels fermion/algebra.cpp fermion/clover.cpp fermion/dslash.cpp fermion/force.cpp fields/halo.cpp gauge/gauge.cpp)
reprotune_add_tool_library(lattice_qcd fields/decomposition.cpp fields/geometry.cpp fields/transfer.cpp
                           gauge/storage.cpp hmc/flavours.cpp hmc/hmc.cpp solver/propagator.cpp solver/schwarz.cpp
                           solver/solver.cpp)
reprotune_dual_sources(lattice_qcd ${kernels})
target_link_libraries(lattice_qcd PUBLIC reprotune::kernels lattice_files tools_job tools_krylov)
# GCC unrolls the loops over colour and spin only at -O3.
set_source_files_properties(${kernels} PROPERTIES COMPILE_OPTIONS $<$<CONFIG:Release>:-O3> SKIP_UNITY_BUILD_INCLUSION ON)

reprotune_add_program(reprotune-lattice commands/hmc.cpp commands/main.cpp commands/plaquette.cpp
                      commands/propagator.cpp commands/request.cpp commands/run.cpp)
target_link_libraries(reprotune-lattice PRIVATE lattice_qcd)
