# The lakesift program and its man page.
option(LAKESIFT_CLI "Build the lakesift program" ${PROJECT_IS_TOP_LEVEL})
if(NOT LAKESIFT_CLI)
  return()
endif()

file(GLOB_RECURSE program_sources CONFIGURE_DEPENDS cli/*.c)
add_executable(lakesift_cli ${program_sources})
set_target_properties(lakesift_cli PROPERTIES OUTPUT_NAME lakesift)
target_include_directories(lakesift_cli PRIVATE cli)
target_compile_definitions(lakesift_cli PRIVATE _GNU_SOURCE)
target_link_libraries(lakesift_cli PRIVATE lakesift_static)
if(MINGW)
  target_link_options(lakesift_cli PRIVATE -municode)
endif()

include(GNUInstallDirs)
install(TARGETS lakesift_cli)
install(FILES cli/lakesift.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
