# Object stores. Loading libcurl and its thirty dependencies takes as long as a small local query,
# so by default they are opened when a remote URI is first used.
if(WIN32)
  set(cloud_default linked)
else()
  set(cloud_default lazy)
endif()
set(LAKESIFT_CLOUD ${cloud_default} CACHE STRING
    "Object stores: lazy (load libcurl, libcrypto and expat on first use), linked, or off")
set_property(CACHE LAKESIFT_CLOUD PROPERTY STRINGS lazy linked off)

set(LAKESIFT_CLOUD_LIBRARIES "")
set(LAKESIFT_CLOUD_DEFINITIONS "")
file(GLOB_RECURSE cloud_sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/store/cloud/*.c)

# Tells the loader the folder and the soname of a library, as linking to it would have recorded them.
function(lakesift_name_library name)
  set(file ${pkgcfg_lib_CLOUD_${name}})
  execute_process(COMMAND ${CMAKE_OBJDUMP} -p ${file} OUTPUT_VARIABLE headers ERROR_QUIET)
  if(NOT headers MATCHES "SONAME +([^\n]+)")
    message(FATAL_ERROR "lib${name} (${file}) is not a shared library; use -DLAKESIFT_CLOUD=linked")
  endif()
  cmake_path(GET file PARENT_PATH folder)
  string(TOUPPER ${name} prefix)
  set_property(SOURCE ${PROJECT_SOURCE_DIR}/src/store/cloud/libraries.c APPEND PROPERTY
               COMPILE_DEFINITIONS ${prefix}_FOLDER="${folder}" ${prefix}_SONAME="${CMAKE_MATCH_1}")
endfunction()

if(NOT LAKESIFT_CLOUD)
  set_source_files_properties(${cloud_sources} PROPERTIES HEADER_FILE_ONLY ON)
else()
  pkg_check_modules(CLOUD REQUIRED IMPORTED_TARGET libcurl>=7.68 libcrypto expat)
  set(LAKESIFT_CLOUD_DEFINITIONS LKS_CLOUD)
  if(LAKESIFT_CLOUD STREQUAL "linked")
    set(LAKESIFT_CLOUD_LIBRARIES PkgConfig::CLOUD)
  elseif(LAKESIFT_CLOUD STREQUAL "lazy")
    set(LAKESIFT_CLOUD_LIBRARIES ${CMAKE_DL_LIBS})
    set_source_files_properties(${cloud_sources} PROPERTIES INCLUDE_DIRECTORIES
                                "${CLOUD_INCLUDE_DIRS}")
    foreach(name curl crypto expat)
      lakesift_name_library(${name})
    endforeach()
    list(APPEND LAKESIFT_CLOUD_DEFINITIONS LKS_CLOUD_LAZY)
  else()
    message(FATAL_ERROR "LAKESIFT_CLOUD must be lazy, linked or off")
  endif()
endif()

target_compile_definitions(lakesift_static PRIVATE ${LAKESIFT_CLOUD_DEFINITIONS})
target_link_libraries(lakesift_static PUBLIC ${LAKESIFT_CLOUD_LIBRARIES})
if(TARGET test_support)
  target_compile_definitions(test_support INTERFACE ${LAKESIFT_CLOUD_DEFINITIONS})
endif()
