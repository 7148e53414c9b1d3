# The service that bench/indexes.py measures.
if(LAKESIFT_TESTS)
  add_executable(bench_index_service EXCLUDE_FROM_ALL bench/index_service.c)
  target_link_libraries(bench_index_service PRIVATE lakesift_static)
endif()
