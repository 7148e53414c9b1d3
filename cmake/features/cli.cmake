# The lakesift program and its man page.
option(LAKESIFT_CLI "Build the lakesift program" ${PROJECT_IS_TOP_LEVEL})
if(NOT LAKESIFT_CLI)
  return()
endif()

# Dragonbox, which finds a float's shortest digits, is a C++ header that suits every target.
enable_language(CXX)
file(GLOB dragonbox_folders /usr/include/dragonbox-* /usr/local/include/dragonbox-*)
find_path(DRAGONBOX_INCLUDE_DIR dragonbox/dragonbox.h HINTS ${dragonbox_folders}
          NO_CMAKE_FIND_ROOT_PATH REQUIRED)

file(GLOB_RECURSE program_sources CONFIGURE_DEPENDS cli/*.c cli/*.cpp)
add_executable(lakesift_cli ${program_sources})
set_target_properties(lakesift_cli PROPERTIES OUTPUT_NAME lakesift CXX_STANDARD 17 CXX_EXTENSIONS OFF)
target_include_directories(lakesift_cli PRIVATE cli)
target_include_directories(lakesift_cli SYSTEM PRIVATE ${DRAGONBOX_INCLUDE_DIR})
target_compile_definitions(lakesift_cli PRIVATE _GNU_SOURCE)
target_compile_options(lakesift_cli PRIVATE $<$<COMPILE_LANGUAGE:CXX>:-fno-exceptions>)
target_link_libraries(lakesift_cli PRIVATE lakesift_static)
if(MINGW)
  target_link_options(lakesift_cli PRIVATE -municode)
endif()

include(GNUInstallDirs)
install(TARGETS lakesift_cli)
install(FILES cli/lakesift.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
