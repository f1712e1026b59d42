# Consumers are built with this build's tools.
set(toolchain CXX=${CMAKE_CXX_COMPILER} REPROTUNE_TEST_CMAKE=${CMAKE_COMMAND})
if(REPROTUNE_HAS_CUDA)
  list(APPEND toolchain CUDACXX=${CMAKE_CUDA_COMPILER} CUDAToolkit_ROOT=${CUDAToolkit_BIN_DIR}/..)
endif()
if(REPROTUNE_HAS_MPI)
  list(APPEND toolchain REPROTUNE_TEST_MPICXX=${MPI_CXX_COMPILER})
endif()

reprotune_add_script_test(packaging.headers test_headers.py LABELS packaging ENVIRONMENT ${toolchain})
reprotune_add_script_test(packaging.fetched test_fetched.py LABELS packaging ENVIRONMENT ${toolchain})
if(REPROTUNE_INSTALL)
  reprotune_add_script_test(packaging.installed test_installed.py LABELS packaging ENVIRONMENT ${toolchain})
endif()
