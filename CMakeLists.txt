cmake_minimum_required(VERSION 3.18)
project(pmutop VERSION 0.1.0 LANGUAGES C
        DESCRIPTION "top-like monitor of CPU counters and hot callchains")

option(PMUTOP_WERROR "Treat warnings as errors" OFF)
option(BUILD_TESTING "Build the tests (needs cmocka)" ON)
option(PMUTOP_FUZZ "Build the fuzzers (needs clang)" OFF)
set(PMUTOP_SANITIZE "" CACHE STRING "A value for -fsanitize=, such as address,undefined")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "Build type" FORCE)
endif()
set(CMAKE_C_STANDARD 17)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

include(cmake/flags.cmake)
include(cmake/libraries.cmake)
include(cmake/embed.cmake)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/*/*.c)
add_library(pmutop_core STATIC ${sources})
target_include_directories(pmutop_core PUBLIC src ${CMAKE_BINARY_DIR}/generated)
target_compile_definitions(pmutop_core PUBLIC _GNU_SOURCE PMUTOP_VERSION="${PROJECT_VERSION}")
target_link_libraries(pmutop_core PUBLIC pmutop_libraries PRIVATE pmutop_strict)

add_executable(pmutop src/main.c)
target_link_libraries(pmutop PRIVATE pmutop_core pmutop_strict)

add_subdirectory(packaging)

if(BUILD_TESTING)
  pkg_check_modules(CMOCKA IMPORTED_TARGET GLOBAL cmocka)
endif()
if(BUILD_TESTING AND CMOCKA_FOUND)
  enable_testing()
  add_subdirectory(tests)
  add_subdirectory(bench)
elseif(BUILD_TESTING)
  message(STATUS "cmocka is not installed, so the tests are not built")
endif()
