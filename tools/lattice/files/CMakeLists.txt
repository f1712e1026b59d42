find_package(ZLIB REQUIRED)

reprotune_add_tool_library(lattice_files checksum.cpp ildg_reader.cpp input_file.cpp lime.cpp metadata.cpp
                           nersc_reader.cpp reader.cpp site_layout.cpp stated.cpp writer.cpp)
target_link_libraries(lattice_files PRIVATE tools_job ZLIB::ZLIB)
