# Joins the files INPUTS into the C string mgi_cl_source, in the file OUTPUT.

set(hex "")
foreach(input IN LISTS INPUTS)
  cmake_path(GET input FILENAME name)
  string(HEX "#line 1 \"${name}\"\n" heading)
  file(READ ${input} text HEX)
  string(APPEND hex ${heading} ${text})
endforeach()
string(REGEX REPLACE "(..)" "0x\\1," bytes ${hex})
# Only comments go beyond ASCII, which is all that a driver must accept.
string(REGEX REPLACE "0x[89a-f]." "0x20" bytes ${bytes})
string(REPLACE "0x0a," "0x0a,\n" bytes ${bytes})
file(WRITE ${OUTPUT} "const char mgi_cl_source[] = {\n${bytes}0};\n")
