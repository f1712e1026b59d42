reprotune_add_library(kernels exact_sum.cpp exact_sum_vector.cpp functor.cpp host_reduction.cpp queue.cpp reduction.cpp)
reprotune_dual_sources(reprotune_kernels blas.cpp reduce.cpp sparse.cpp)
target_link_libraries(reprotune_kernels PUBLIC reprotune::tune)
