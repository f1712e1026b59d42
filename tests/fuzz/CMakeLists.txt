# libFuzzer targets for the readers of users' files. They need clang:
#   CXX=clang++ cmake -B build/fuzz -DREPROTUNE_BUILD_FUZZERS=ON -DREPROTUNE_CUDA=OFF \
#     -DREPROTUNE_SANITIZE=fuzzer-no-link,address,undefined
#   cmake --build build/fuzz --target fuzz_cache && mkdir -p build/fuzz/corpus
#   build/fuzz/bin/fuzz_cache -max_total_time=600 build/fuzz/corpus tests/fuzz/seeds/cache

option(REPROTUNE_BUILD_FUZZERS "Build the libFuzzer targets" OFF)
if(NOT REPROTUNE_BUILD_FUZZERS)
  return()
endif()

# fuzz_<name>, from <name>.cpp and these libraries.
function(reprotune_add_fuzzer name)
  add_executable(fuzz_${name} ${name}.cpp)
  reprotune_configure(fuzz_${name})
  target_link_libraries(fuzz_${name} PRIVATE ${ARGN})
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
endfunction()

reprotune_add_fuzzer(cache tunecache_files)
reprotune_add_fuzzer(quda_tsv tunecache_files)
reprotune_add_fuzzer(matrix_market solve_market)
reprotune_add_fuzzer(gauge_file lattice_files reprotune::cache)
