# The Python package: a wheel's extension under pip, and otherwise an importable build/python.
if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_CROSSCOMPILING AND NOT LAKESIFT_SANITIZE)
  find_package(Python 3.11 QUIET COMPONENTS Interpreter Development.Module)
endif()
option(LAKESIFT_PYTHON "Build the Python package" ${Python_FOUND})
if(NOT LAKESIFT_PYTHON)
  return()
endif()
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)

set(package ${PROJECT_BINARY_DIR}/python/lakesift)
file(GLOB binding_sources CONFIGURE_DEPENDS python/native/*.c)
Python_add_library(lakesift_python MODULE ${binding_sources})
target_compile_definitions(lakesift_python PRIVATE Py_LIMITED_API=0x030B0000)
target_link_libraries(lakesift_python PRIVATE lakesift_static)
set_target_properties(lakesift_python PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${package})
if(NOT WIN32)
  set_target_properties(lakesift_python PROPERTIES SUFFIX .abi3.so)
endif()
if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  # Another copy of the library in the process must not stand in for this one.
  target_link_options(lakesift_python PRIVATE LINKER:--exclude-libs,ALL)
  target_link_options(lakesift_python PRIVATE LINKER:--wrap=dlopen) # see python/native/bundled.c
  target_link_libraries(lakesift_python PRIVATE ${CMAKE_DL_LIBS})
endif()

if(SKBUILD)
  install(TARGETS lakesift_python LIBRARY DESTINATION lakesift COMPONENT python)
else()
  file(GLOB modules CONFIGURE_DEPENDS python/lakesift/*.*)
  file(MAKE_DIRECTORY ${package})
  foreach(module ${modules})
    get_filename_component(name ${module} NAME)
    file(CREATE_LINK ${module} ${package}/${name} COPY_ON_ERROR SYMBOLIC)
  endforeach()
endif()

# An interpreter for the sanitized extension, in a virtual environment with Python's own packages.
if(LAKESIFT_SANITIZE)
  find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Embed)
  add_executable(sanitized_python tests/python/sanitized_python.c)
  set_target_properties(sanitized_python PROPERTIES OUTPUT_NAME python ENABLE_EXPORTS ON
                        RUNTIME_OUTPUT_DIRECTORY venv/bin LINKER_LANGUAGE CXX) # for UBSan's C++ part
  # ASan looks for the C++ runtime's `throw` at start-up, long before pyarrow would load it.
  target_link_libraries(sanitized_python PRIVATE Python::Python -Wl,--no-as-needed stdc++)
  cmake_path(GET Python_STDLIB PARENT_PATH python_libraries)
  cmake_path(REPLACE_FILENAME python_libraries bin OUTPUT_VARIABLE python_home)
  file(WRITE ${PROJECT_BINARY_DIR}/venv/pyvenv.cfg "home = ${python_home}\n")
  set(packages lib/python${Python_VERSION_MAJOR}.${Python_VERSION_MINOR}/site-packages)
  file(WRITE ${PROJECT_BINARY_DIR}/venv/${packages}/tests.pth "${Python_SITELIB}\n")
endif()
