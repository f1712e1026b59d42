# example-<name>, from one source file and the libraries that follow it.
function(reprotune_add_example name source)
  add_executable(example-${name} ${source})
  reprotune_configure(example-${name})
  set_target_properties(example-${name} PROPERTIES UNITY_BUILD OFF)
  target_link_libraries(example-${name} PRIVATE ${ARGN})
endfunction()

reprotune_add_example(sums sums.cpp reprotune::kernels)
reprotune_add_example(random-walk random_walk.cpp reprotune::tune)

if(REPROTUNE_HAS_MPI)
  reprotune_add_example(mpi-ranks mpi_ranks.cpp reprotune::kernels reprotune::mpi)
endif()

if(REPROTUNE_HAS_CUDA)
  reprotune_add_example(saxpy-lambda saxpy_lambda.cu reprotune::tune)
  reprotune_add_example(saxpy-class saxpy_class.cu reprotune::tune)
  reprotune_add_example(two-pass-reduction two_pass_reduction.cu reprotune::tune)
  reprotune_add_example(graphs graphs.cu reprotune::tune)
endif()
