# The cache alone, with neither CUDA nor MPI: `tunecache` needs no more.
reprotune_add_library(cache tune/determinism.cpp tune/log.cpp tune/text.cpp tune/tune_param.cpp tune/digest.cpp
                      tune/buffer.cpp)
target_link_libraries(reprotune_cache PUBLIC Threads::Threads)
add_subdirectory(tune/cache)

reprotune_add_library(tune tune/collective.cpp tune/decision.cpp tune/decision_table.cpp tune/device_space.cpp
                      tune/launch_id.cpp tune/ledger.cpp tune/miss.cpp tune/relatives.cpp tune/settings.cpp
                      tune/tune_key.cpp tune/tune_space.cpp tune/tuner.cpp)
target_link_libraries(reprotune_tune PUBLIC reprotune::cache)
add_subdirectory(tune/agree)
add_subdirectory(tune/backend)
add_subdirectory(tune/c_api)
add_subdirectory(tune/search)
add_subdirectory(tune/trace)
add_subdirectory(tune/trial)

# For users' functors, where the host and the GPU must give the same bits.
add_library(reprotune_strict_math INTERFACE)
reprotune_export(strict_math)
reprotune_round_as_written(reprotune_strict_math INTERFACE)

add_subdirectory(kernels)
if(REPROTUNE_HAS_MPI)
  add_subdirectory(mpi)
endif()
