# The lakesift program, its man page and its shell completions.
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

# The program writes its own completions, so a build that cannot run it has none to install.
if(NOT CMAKE_CROSSCOMPILING AND NOT LAKESIFT_SANITIZE)
  function(add_completions shell name folder)
    set(script ${PROJECT_BINARY_DIR}/completions/${name})
    add_custom_command(TARGET lakesift_cli POST_BUILD BYPRODUCTS ${script}
                       COMMAND lakesift_cli completions ${shell} > ${script})
    install(FILES ${script} DESTINATION ${CMAKE_INSTALL_DATADIR}/${folder})
  endfunction()
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/completions)
  add_completions(bash lakesift bash-completion/completions)
  add_completions(fish lakesift.fish fish/vendor_completions.d)
  # Debian's zsh looks in another folder for the system's own packages.
  add_completions(zsh _lakesift zsh/site-functions)
  install(FILES ${PROJECT_BINARY_DIR}/completions/_lakesift
          DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions)
endif()
