# lakesift::lakesift (shared) and lakesift::static. Each shows only the lks_ symbols.
include(GNUInstallDirs)
get_target_property(dependencies lakesift_static LINK_LIBRARIES)

# The same dependencies as plain linker flags, for a project that has only the installed files.
# `kind` is LDFLAGS, or STATIC_LDFLAGS to add what the dependencies' own archives need.
function(lakesift_link_flags result kind)
  set(flags "")
  foreach(dependency ${dependencies})
    if(dependency MATCHES "^PkgConfig::(.+)")
      list(APPEND flags ${${CMAKE_MATCH_1}_${kind}})
    elseif(dependency STREQUAL "Threads::Threads")
      list(APPEND flags -pthread)
    else()
      list(APPEND flags -l${dependency})
    endif()
  endforeach()
  set(${result} ${flags} PARENT_SCOPE)
endfunction()
lakesift_link_flags(LAKESIFT_LINK_FLAGS LDFLAGS)
list(REMOVE_DUPLICATES LAKESIFT_LINK_FLAGS)

# Before 1.0, each minor version may change the interface.
if(PROJECT_VERSION_MAJOR EQUAL 0)
  set(LAKESIFT_ABI_VERSION 0.${PROJECT_VERSION_MINOR})
else()
  set(LAKESIFT_ABI_VERSION ${PROJECT_VERSION_MAJOR})
endif()

add_library(lakesift_shared SHARED $<TARGET_OBJECTS:lakesift_static>)
add_dependencies(lakesift_shared lakesift_static)
target_link_libraries(lakesift_shared PRIVATE ${dependencies})
target_link_options(lakesift_shared PRIVATE LINKER:--no-undefined
                    LINKER:--version-script=${CMAKE_CURRENT_LIST_DIR}/exports.map)
set_target_properties(lakesift_shared PROPERTIES EXPORT_NAME lakesift
                      VERSION ${PROJECT_VERSION} SOVERSION ${LAKESIFT_ABI_VERSION})

# An archive cannot hide what its members share, so they are first linked into one.
# C++ shares inline code in named groups, which would undo that unless they are resolved here.
set(joined ${PROJECT_BINARY_DIR}/lakesift.o)
add_custom_command(
  OUTPUT ${joined}
  COMMAND ${CMAKE_LINKER} -r --force-group-allocation --whole-archive $<TARGET_FILE:lakesift_static>
          -o ${joined}.all
  COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=lks_*
          $<$<BOOL:${LAKESIFT_WEAK_CCTZ}>:--weaken-symbol=_ZN*4cctz*>
          $<$<BOOL:${MINGW}>:--keep-global-symbol=.refptr.*> ${joined}.all ${joined}
  DEPENDS lakesift_static
  COMMAND_EXPAND_LISTS VERBATIM)
add_library(lakesift_archive STATIC ${joined})
if(LAKESIFT_WEAK_CCTZ) # a weak reference alone would not keep the shared library
  target_link_libraries(lakesift_archive INTERFACE -Wl,--push-state,--no-as-needed,-lcctz,--pop-state)
endif()
target_link_libraries(lakesift_archive INTERFACE "$<BUILD_INTERFACE:${dependencies}>"
                      "$<INSTALL_INTERFACE:${LAKESIFT_LINK_FLAGS}>")
set_target_properties(lakesift_archive PROPERTIES EXPORT_NAME static)

foreach(library lakesift_shared lakesift_archive)
  set_target_properties(${library} PROPERTIES OUTPUT_NAME lakesift LINKER_LANGUAGE C)
  target_compile_features(${library} INTERFACE c_std_11)
  target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
                             $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
endforeach()
add_library(lakesift::lakesift ALIAS lakesift_shared)
add_library(lakesift::static ALIAS lakesift_archive)
