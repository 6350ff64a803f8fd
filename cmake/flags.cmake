# pmutop_warnings is for all code; pmutop_strict adds the type warnings that src/ is held to.
add_library(pmutop_warnings INTERFACE)
target_compile_options(pmutop_warnings INTERFACE
  -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wold-style-definition
  $<$<BOOL:${PMUTOP_WERROR}>:-Werror>)
if(PMUTOP_FUZZ)
  set(PMUTOP_SANITIZE address,undefined,fuzzer-no-link)
endif()
if(PMUTOP_SANITIZE)
  set(sanitize -fsanitize=${PMUTOP_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  target_compile_options(pmutop_warnings INTERFACE ${sanitize})
  target_link_options(pmutop_warnings INTERFACE ${sanitize})
  target_compile_definitions(pmutop_warnings INTERFACE PMUTOP_SANITIZED)
endif()
target_link_options(pmutop_warnings INTERFACE LINKER:--as-needed)

add_library(pmutop_strict INTERFACE)
target_link_libraries(pmutop_strict INTERFACE pmutop_warnings)
target_compile_options(pmutop_strict INTERFACE
  -Wconversion -Wsign-conversion -Wcast-qual -Wwrite-strings -Wpointer-arith -Wvla -Wundef
  -Wformat-security)

# Assertions guard our own invariants and cost little, so they stay on.
foreach(flags CMAKE_C_FLAGS_RELWITHDEBINFO CMAKE_C_FLAGS_RELEASE)
  string(REPLACE "-DNDEBUG" "" ${flags} "${${flags}}")
endforeach()
