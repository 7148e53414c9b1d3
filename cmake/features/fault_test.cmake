if(LAKESIFT_TESTS)
  target_link_options(scan_test_faults PRIVATE LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc)
  target_link_options(operator_test_group_share PRIVATE
                      LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc)
  target_compile_definitions(scan_test_faults PRIVATE
                             SAMPLE_PATH="${PROJECT_SOURCE_DIR}/tests/data/sample.parquet")
endif()
