# Delta logs are JSON.
pkg_check_modules(YAJL REQUIRED IMPORTED_TARGET yajl)
target_link_libraries(lakesift_static PUBLIC PkgConfig::YAJL)
