# Named time zones, which cctz reads from the system's tzdata. Windows has neither.
if(WIN32)
  set(zones_default OFF)
else()
  set(zones_default ON)
endif()
option(LAKESIFT_TIME_ZONES "Read named time zones with cctz" ${zones_default})
if(NOT LAKESIFT_TIME_ZONES)
  return()
endif()

find_path(CCTZ_INCLUDE_DIR cctz/time_zone.h REQUIRED)
find_library(CCTZ_LIBRARY cctz REQUIRED)
target_sources(lakesift_static PRIVATE src/text/zone_rules.cpp)
set_property(SOURCE src/text/zone_rules.cpp PROPERTY INCLUDE_DIRECTORIES ${CCTZ_INCLUDE_DIR})
set_property(SOURCE src/text/time_zone.c PROPERTY COMPILE_DEFINITIONS LKS_TIME_ZONES)
target_link_libraries(lakesift_static PUBLIC cctz stdc++)
cmake_path(GET CCTZ_LIBRARY PARENT_PATH cctz_folder)
if(NOT cctz_folder IN_LIST CMAKE_C_IMPLICIT_LINK_DIRECTORIES)
  target_link_directories(lakesift_static PUBLIC ${cctz_folder})
endif()

# Debian has no archive of cctz. Ours then refers to it weakly, so that a wholly static program
# still links, and refuses named zones.
if(NOT EXISTS ${cctz_folder}/libcctz.a)
  set(LAKESIFT_WEAK_CCTZ ON)
endif()
