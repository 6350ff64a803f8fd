# unit/   needs nothing from the machine.
# live/   runs the real binary on the programs in workloads/.
# guest/  runs inside the arm64 guest, through scripts/test --guest.
# x86/    likewise, inside the x86 guest, on each of its CPU models.
# fuzz/   has a libFuzzer target for each parser, run by scripts/fuzz.

# Workloads are built as distributions build: optimised, and without frame pointers.
add_custom_target(workloads)
file(GLOB workloads CONFIGURE_DEPENDS workloads/*.c)
foreach(source ${workloads})
  get_filename_component(name ${source} NAME_WE)
  add_executable(workload_${name} ${source})
  target_compile_definitions(workload_${name} PRIVATE _GNU_SOURCE)
  target_compile_options(workload_${name} PRIVATE
    -O2 -g -Wall -fomit-frame-pointer -fno-optimize-sibling-calls)
  target_link_libraries(workload_${name} PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
  set_target_properties(workload_${name} PROPERTIES
    OUTPUT_NAME ${name} RUNTIME_OUTPUT_DIRECTORY ${CMAKE_BINARY_DIR}/workloads)
  add_dependencies(workloads workload_${name})
endforeach()

file(GLOB support CONFIGURE_DEPENDS support/*.c)
add_library(test_support STATIC ${support})
target_include_directories(test_support PUBLIC .)
target_compile_definitions(test_support PUBLIC
  SOURCE_DIR="${PROJECT_SOURCE_DIR}" BUILD_DIR="${CMAKE_BINARY_DIR}")
target_link_libraries(test_support PUBLIC pmutop_core pmutop_warnings PkgConfig::CMOCKA)

file(GLOB_RECURSE tests CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}
  unit/test_*.c live/test_*.c guest/test_*.c x86/test_*.c)
foreach(source ${tests})
  string(REGEX MATCH "^[a-z0-9]+" kind ${source})
  get_filename_component(name ${source} NAME_WE)
  string(REGEX REPLACE "^test" ${kind} name ${name})
  add_executable(${name} ${source})
  target_link_libraries(${name} PRIVATE test_support)
  if(NOT kind STREQUAL unit)
    add_dependencies(${name} pmutop workloads)
  endif()
  if(kind MATCHES "^(unit|live)$")
    add_test(NAME ${name} COMMAND ${name})
    set_tests_properties(${name} PROPERTIES LABELS ${kind} TIMEOUT 600 SKIP_RETURN_CODE 77)
  endif()
endforeach()

# Fuzzers always compile, so that they keep up with the code; only clang can link them.
add_custom_target(fuzzers)
file(GLOB fuzzers CONFIGURE_DEPENDS fuzz/fuzz_*.c)
foreach(source ${fuzzers})
  get_filename_component(name ${source} NAME_WE)
  if(PMUTOP_FUZZ)
    add_executable(${name} ${source})
    target_link_options(${name} PRIVATE -fsanitize=fuzzer)
  else()
    add_library(${name} OBJECT ${source})
  endif()
  target_link_libraries(${name} PRIVATE test_support)
  add_dependencies(fuzzers ${name})
endforeach()
