# What is installed, and the Debian package of it.
include(GNUInstallDirs)
install(TARGETS pmutop)
install(FILES ../README.md ../CHANGELOG.md TYPE DOC)
install(FILES ../LICENSE TYPE DOC RENAME copyright)
install(DIRECTORY ../docs TYPE DOC)

# These are written by a program built from pmutop's tables, which a cross build cannot run.
if(NOT CMAKE_CROSSCOMPILING)
  embed(${CMAKE_CURRENT_SOURCE_DIR}/pmutop.1.in)
  add_executable(describe describe.c)
  target_link_libraries(describe PRIVATE pmutop_core pmutop_strict)

  function(describe kind name folder)
    add_custom_command(OUTPUT ${name} COMMAND describe ${kind} > ${name} ${ARGN} DEPENDS describe)
    add_custom_target(describe_${kind} ALL DEPENDS ${name})
    if(ARGN)
      string(APPEND name .gz)
    endif()
    install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${name} DESTINATION ${CMAKE_INSTALL_DATADIR}/${folder})
  endfunction()
  describe(man pmutop.1 man/man1 COMMAND gzip -9nkf pmutop.1)
  describe(bash pmutop.bash bash-completion/completions)
  describe(zsh _pmutop zsh/vendor-completions)
  describe(fish pmutop.fish fish/vendor_completions.d)
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The pmutop authors")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION utils)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# Libraries that are loaded on first need do not show in the binary's dependencies.
string(REGEX MATCH "^[0-9]+" LIBS_capstone_MAJOR ${LIBS_capstone_VERSION})
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libpfm4, libcapstone${LIBS_capstone_MAJOR}")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "libc6-dbg, libdebuginfod1")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
  "Shows which CPUs and threads are busy, their hardware counters, and the
callchains and source lines responsible, live or from a recording.")
include(CPack)
