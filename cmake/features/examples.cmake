# The examples, which are tests too, and the other programs that exercise structs.
if(NOT LAKESIFT_TESTS)
  return()
endif()

# `output` is a regular expression for all that the example prints.
function(add_example name output)
  file(GLOB source examples/${name}.c examples/${name}.cpp)
  add_executable(example_${name} ${source})
  set_target_properties(example_${name} PROPERTIES OUTPUT_NAME ${name} C_EXTENSIONS OFF
                                                   RUNTIME_OUTPUT_DIRECTORY examples)
  target_compile_options(example_${name} PRIVATE -pedantic)
  target_link_libraries(example_${name} PRIVATE lakesift_static)
  add_test(NAME example_${name} COMMAND example_${name}
           WORKING_DIRECTORY ${PROJECT_BINARY_DIR}/examples)
  set_tests_properties(example_${name} PROPERTIES PASS_REGULAR_EXPRESSION "^${output}\r?\n$")
endfunction()

add_example(write_rows "wrote 12 sales")
add_example(query_structs "5: cocoa in 2024.*11: cocoa in 2024.*4 sales for 801600 cents")
add_example(custom_type "Station: 3 stars for 79.50")
add_example(dataset "1 of 2 capitals: Brasilia")
add_example(sales_report "2: cocoa for 1999.99, gift, 2 tags.*2 sales for 3199.99")
add_example(own_types "Bergen: 24 hours for 7950 cents")
set_tests_properties(example_write_rows PROPERTIES FIXTURES_SETUP example_sales)
set_tests_properties(example_query_structs PROPERTIES FIXTURES_REQUIRED example_sales)

add_executable(bench_structs EXCLUDE_FROM_ALL bench/structs/ours.c)
target_link_libraries(bench_structs PRIVATE lakesift_static)
add_executable(bench_structs_cxx EXCLUDE_FROM_ALL bench/structs/cxx.cpp)
target_link_libraries(bench_structs_cxx PRIVATE lakesift_static)
add_executable(bench_ask EXCLUDE_FROM_ALL bench/interfaces/ask.c)
target_link_libraries(bench_ask PRIVATE lakesift_static)
add_executable(bench_ask_cxx EXCLUDE_FROM_ALL bench/interfaces/ask.cpp)
target_link_libraries(bench_ask_cxx PRIVATE lakesift_static)

add_executable(cxx_test_binding tests/cxx/test_binding.cpp)
set_target_properties(cxx_test_binding PROPERTIES RUNTIME_OUTPUT_DIRECTORY tests)
target_link_libraries(cxx_test_binding PRIVATE test_helpers test_support)
add_test(NAME cxx_test_binding COMMAND cxx_test_binding)

target_link_options(record_test_faults PRIVATE LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc)
