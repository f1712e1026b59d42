target_sources(reprotune_tune PRIVATE backup.cpp searchable.cpp snapshot.cpp tune_kernel.cpp)
