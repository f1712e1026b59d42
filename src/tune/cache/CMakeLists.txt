target_sources(reprotune_cache PRIVATE catalog.cpp entry.cpp entry_reader.cpp entry_writer.cpp file.cpp follower.cpp
                                       format.cpp json_cursor.cpp quda_reader.cpp quda_writer.cpp store.cpp)
