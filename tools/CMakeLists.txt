find_package(CLI11 2.1 REQUIRED)

add_subdirectory(common)
add_subdirectory(krylov)
add_subdirectory(solve)
add_subdirectory(lattice)
add_subdirectory(tunecache)
add_subdirectory(bench)
