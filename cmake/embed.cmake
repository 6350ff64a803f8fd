# Makes a file available to C as the bytes of an array, with a NUL after the last:
#   static const char text[] = {
#   #include "NAME.inc"
#   };
function(embed path)
  get_filename_component(name ${path} NAME)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${path})
  file(READ ${path} hex HEX)
  string(REGEX REPLACE "(..)" "'\\\\x\\1'," bytes "${hex}")
  file(GENERATE OUTPUT ${CMAKE_BINARY_DIR}/generated/${name}.inc CONTENT "${bytes}0\n")
endfunction()

file(GLOB data_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/data/*)
foreach(path ${data_files})
  embed(${path})
endforeach()
