# Iceberg's manifests are Avro, and its buckets are MurmurHash3.
pkg_check_modules(ICEBERG REQUIRED IMPORTED_TARGET avro-c libmurmurhash)
target_link_libraries(lakesift_static PUBLIC PkgConfig::ICEBERG)

if(LAKESIFT_TESTS)
  target_link_options(table_iceberg_test_iceberg PRIVATE
                      LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc)
  target_compile_definitions(table_iceberg_test_iceberg PRIVATE
                             TABLE_PATH="${PROJECT_SOURCE_DIR}/tests/data/iceberg")
endif()
