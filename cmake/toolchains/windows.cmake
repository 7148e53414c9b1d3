# 64-bit Windows from Linux, with mingw-w64. scripts/test-windows fills the folder of libraries.
set(CMAKE_SYSTEM_NAME Windows)
set(CMAKE_SYSTEM_PROCESSOR AMD64)
set(CMAKE_C_COMPILER x86_64-w64-mingw32-gcc-posix)
set(CMAKE_CXX_COMPILER x86_64-w64-mingw32-g++-posix)

# The compiler's runtime stays in its DLLs, where the test that fails allocations cannot reach it.
set(CMAKE_EXE_LINKER_FLAGS_INIT -shared-libgcc)
set(CMAKE_SHARED_LINKER_FLAGS_INIT -shared-libgcc)

get_filename_component(prefix ${CMAKE_CURRENT_LIST_DIR}/../../build-windows/prefix ABSOLUTE)
set(ENV{PKG_CONFIG_LIBDIR} ${prefix}/lib/pkgconfig)
set(CMAKE_CROSSCOMPILING_EMULATOR wine)
