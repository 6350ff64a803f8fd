# The libraries that pmutop links, as one target.
find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(LIBS REQUIRED IMPORTED_TARGET
  ncursesw libelf libdw libunwind-generic hwloc capstone liblzma zlib libzstd jansson inih
  libxxhash)
find_library(PFM_LIBRARY pfm REQUIRED)
find_library(IBERTY_LIBRARY iberty REQUIRED)

# ncursesw asks for feature macros that _GNU_SOURCE already implies.
set_property(TARGET PkgConfig::LIBS PROPERTY INTERFACE_COMPILE_OPTIONS "")

add_library(pmutop_libraries INTERFACE)
target_compile_definitions(pmutop_libraries INTERFACE NCURSES_WIDECHAR=1)
target_link_libraries(pmutop_libraries INTERFACE
  PkgConfig::LIBS ${PFM_LIBRARY} ${IBERTY_LIBRARY} Threads::Threads ${CMAKE_DL_LIBS} m)
