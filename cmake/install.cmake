# What `cmake --install` and `cpack` deliver. The installed tree can be moved.
include(CMakePackageConfigHelpers)

install(TARGETS lakesift_shared lakesift_archive EXPORT lakesift)
install(DIRECTORY include/lakesift TYPE INCLUDE)
install(FILES LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright)

set(config_folder ${CMAKE_INSTALL_LIBDIR}/cmake/lakesift)
install(EXPORT lakesift NAMESPACE lakesift:: FILE lakesift-config.cmake DESTINATION ${config_folder})
# A project that asks for an earlier version is compiled again, and its source still suits.
write_basic_package_version_file(lakesift-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/lakesift-config-version.cmake DESTINATION ${config_folder})

cmake_path(RELATIVE_PATH CMAKE_INSTALL_PREFIX BASE_DIRECTORY ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
           OUTPUT_VARIABLE pkgconfig_to_prefix)
cmake_path(APPEND pkgconfig_libdir "\${prefix}" ${CMAKE_INSTALL_LIBDIR})
cmake_path(APPEND pkgconfig_includedir "\${prefix}" ${CMAKE_INSTALL_INCLUDEDIR})

# Three dependencies' own pkg-config files fall short: snappy's leaves out the C++ runtime, Avro's
# leaves out jansson, and yajl's does not know that its archive has another name.
lakesift_link_flags(static_flags STATIC_LDFLAGS)
list(APPEND static_flags -ljansson -lstdc++ -lm)
if(LAKESIFT_WEAK_CCTZ)
  list(REMOVE_ITEM static_flags -lcctz)
endif()
find_library(YAJL_ARCHIVE yajl_s HINTS ${YAJL_LIBDIR})
if(YAJL_ARCHIVE)
  list(TRANSFORM static_flags REPLACE "^-lyajl$" -lyajl_s)
endif()
list(JOIN static_flags " " pkgconfig_private_flags)
configure_file(cmake/lakesift.pc.in lakesift.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/lakesift.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_VENDOR "The lakesift project")
set(CPACK_PACKAGE_CONTACT "The lakesift project")
set(CPACK_PACKAGE_DESCRIPTION "The lakesift program, and the C library with its headers.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
if(LAKESIFT_CLOUD STREQUAL "lazy")
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libcurl4, libssl3, libexpat1, ca-certificates")
endif()
include(CPack)
