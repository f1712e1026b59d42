# Optimised, unlike the tests themselves, since one of them runs over more than 2^32 elements.
add_library(test_functors STATIC)
reprotune_dual_sources(test_functors functors.cpp)
reprotune_configure(test_functors)
target_include_directories(test_functors PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(test_functors PUBLIC reprotune::kernels)
target_compile_definitions(test_functors INTERFACE
  REPROTUNE_TEST_OPTIMISED=$<AND:$<CONFIG:Release>,$<NOT:$<BOOL:$<1:${REPROTUNE_SANITIZE}>>>>)

reprotune_add_test(kernels BACKENDS host cuda LABELS kernels LIBRARIES test_functors
  SOURCES blas_test.cpp exact_sum_test.cpp half_test.cpp hard_sums.cpp reduce_test.cpp transform_reduce_test.cpp
          $<$<BOOL:${REPROTUNE_HAS_CUDA}>:device_test.cu>)

reprotune_dual_sources(test_kernels fast_div_test.cpp)

find_library(MPFR_LIBRARY mpfr)
find_path(MPFR_INCLUDE_DIR mpfr.h)
if(MPFR_LIBRARY AND MPFR_INCLUDE_DIR)
  target_compile_definitions(test_kernels PRIVATE REPROTUNE_TEST_MPFR)
  target_include_directories(test_kernels SYSTEM PRIVATE ${MPFR_INCLUDE_DIR})
  target_link_libraries(test_kernels PRIVATE ${MPFR_LIBRARY})
endif()

reprotune_add_test(scatter BACKENDS host cuda LABELS kernels LIBRARIES reprotune::kernels
  SOURCES extremum_test.cpp hard_sums.cpp scatter_test.cpp segmented_sum_test.cpp)
if(REPROTUNE_HAS_CUDA)
  target_sources(test_scatter PRIVATE scatter_device_test.cpp)
  target_include_directories(test_scatter SYSTEM PRIVATE ${CUDAToolkit_INCLUDE_DIRS})
endif()

add_subdirectory(fast_math)
