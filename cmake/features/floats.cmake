# Dragonbox, which finds a float's shortest digits, is a C++ header that suits every target.
file(GLOB dragonbox_folders /usr/include/dragonbox-* /usr/local/include/dragonbox-*)
find_path(DRAGONBOX_INCLUDE_DIR dragonbox/dragonbox.h HINTS ${dragonbox_folders}
          NO_CMAKE_FIND_ROOT_PATH REQUIRED)
target_sources(lakesift_static PRIVATE src/text/shortest.cpp)
target_include_directories(lakesift_static SYSTEM PRIVATE ${DRAGONBOX_INCLUDE_DIR})
set_property(SOURCE src/text/shortest.cpp PROPERTY COMPILE_OPTIONS -fno-exceptions)
