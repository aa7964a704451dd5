if(NOT EMSCRIPTEN)
  # Still compiled, so that the compilers and linters see it.
  add_library(web_library OBJECT web.c)
  target_link_libraries(web_library PRIVATE minigpt::minigpt)
  return()
endif()

add_executable(web_library web.c)
set_target_properties(web_library PROPERTIES MINIGPT_FOR_BROWSER ON)
target_link_libraries(web_library PRIVATE minigpt::minigpt)
target_link_options(web_library PRIVATE -sENVIRONMENT=worker -sSINGLE_FILE -sMODULARIZE -sEXPORT_NAME=loadLibrary
  -sEXPORTED_FUNCTIONS=_web_start,_web_train,_web_figures,_web_sample,_web_save,_mgpt_last_error
  -sEXPORTED_RUNTIME_METHODS=ccall,FS,HEAPF64,UTF8ToString --no-entry)

add_custom_command(OUTPUT index.html
  COMMAND ${CMAKE_COMMAND} -DLIBRARY_FILE=$<TARGET_FILE:web_library> -P ${CMAKE_CURRENT_SOURCE_DIR}/assemble.cmake
  DEPENDS web_library page.html page.js assemble.cmake)
add_custom_target(web_page ALL DEPENDS index.html)
