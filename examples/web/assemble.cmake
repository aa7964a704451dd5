# Puts the library and the script into the page. Being one file, it opens from a disk with no server.
file(READ ${LIBRARY_FILE} LIBRARY)
file(READ ${CMAKE_CURRENT_LIST_DIR}/page.js SCRIPT)
file(READ ${CMAKE_CURRENT_LIST_DIR}/page.html page)
string(REPLACE "/* LIBRARY */" "${LIBRARY}" page "${page}")
string(REPLACE "/* SCRIPT */" "${SCRIPT}" page "${page}")
file(WRITE index.html "${page}")
