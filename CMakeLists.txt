cmake_minimum_required(VERSION 3.22)
file(STRINGS include/lakesift/status.h version REGEX "define LKS_VERSION ")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version}")
project(lakesift VERSION ${version} LANGUAGES C CXX
        DESCRIPTION "Typed queries over Parquet files, Hive folders, Delta and Iceberg")

if(NOT CMAKE_BUILD_TYPE AND PROJECT_IS_TOP_LEVEL)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()

option(LAKESIFT_TESTS "Build the tests" ${PROJECT_IS_TOP_LEVEL})
option(LAKESIFT_WERROR "Treat warnings as errors" OFF)
set(LAKESIFT_SANITIZE "" CACHE STRING "Sanitizers, such as address,undefined or thread")

set(CMAKE_C_STANDARD 17)
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
add_compile_options(-Wall -Wextra -Wshadow -fno-strict-aliasing $<$<BOOL:${LAKESIFT_WERROR}>:-Werror>)
if(LAKESIFT_SANITIZE)
  add_compile_options(-fsanitize=${LAKESIFT_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${LAKESIFT_SANITIZE})
endif()

find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
pkg_check_modules(CORE REQUIRED IMPORTED_TARGET
                  libzstd snappy liblz4 libdeflate libbrotlidec libbrotlienc libxxhash libutf8proc
                  libpcre2-8)

# The library with all of its symbols, for this project's own programs and tests. The libraries that
# others link to are made from the same objects, in cmake/libraries.cmake.
file(GLOB_RECURSE library_sources CONFIGURE_DEPENDS src/*.c)
add_library(lakesift_static STATIC ${library_sources})
set_target_properties(lakesift_static PROPERTIES OUTPUT_NAME lakesift_internal)
target_include_directories(lakesift_static PUBLIC include PRIVATE src)
target_compile_definitions(lakesift_static PRIVATE _GNU_SOURCE $<$<BOOL:${WIN32}>:_FILE_OFFSET_BITS=64>)
target_link_libraries(lakesift_static PUBLIC PkgConfig::CORE Threads::Threads m)

if(WIN32)
  target_link_libraries(lakesift_static PUBLIC bcrypt)
endif()

if(LAKESIFT_TESTS)
  enable_testing()
  pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
  file(GLOB support_sources CONFIGURE_DEPENDS tests/support/*.c)
  add_library(test_support INTERFACE)
  target_include_directories(test_support INTERFACE src tests)
  target_compile_definitions(test_support INTERFACE _GNU_SOURCE)
  target_link_libraries(test_support INTERFACE lakesift_static PkgConfig::CMOCKA)
  if(support_sources)
    add_library(test_helpers STATIC ${support_sources})
    target_link_libraries(test_helpers PRIVATE test_support)
  endif()
  file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/tests tests/test_*.c)
  foreach(source ${test_sources})
    string(REGEX REPLACE "\\.c$" "" name ${source})
    string(REPLACE "/" "_" name ${name})
    add_executable(${name} tests/${source})
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY tests)
    target_link_libraries(${name} PRIVATE $<TARGET_NAME_IF_EXISTS:test_helpers> test_support)
    set(arguments)
    if(CMAKE_CROSSCOMPILING AND name MATCHES "test_(commits|keepers)")
      set(arguments 8) # seeds: an emulator takes minutes over the usual number
    endif()
    add_test(NAME ${name} COMMAND ${name} ${arguments})
    set_tests_properties(${name} PROPERTIES TIMEOUT 1200) # only a hang should reach it
  endforeach()
endif()

# Each optional part adds its own targets and dependencies.
file(GLOB features CONFIGURE_DEPENDS cmake/features/*.cmake)
foreach(feature ${features})
  include(${feature})
endforeach()

if(NOT SKBUILD AND NOT LAKESIFT_SANITIZE)
  include(cmake/libraries.cmake)
  if(PROJECT_IS_TOP_LEVEL)
    include(cmake/install.cmake)
  endif()
endif()
