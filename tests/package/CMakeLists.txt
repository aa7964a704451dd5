find_package(Python3 3.9 COMPONENTS Interpreter)
if(MINIGPT_SANITIZE OR CMAKE_CROSSCOMPILING OR NOT MINIGPT_INSTALL OR NOT MINIGPT_SHARED OR NOT Python3_FOUND)
  message(STATUS "No package tests: they need Python, install rules, the shared library, and a native build with no sanitizer")
  return()
endif()

set(environment CC=${CMAKE_C_COMPILER} CMAKE=${CMAKE_COMMAND} CPACK=${CMAKE_CPACK_COMMAND}
  MINIGPT_BUILD=${PROJECT_BINARY_DIR} MINIGPT_LIBDIR=${CMAKE_INSTALL_LIBDIR})
foreach(case Installed Released FromSource)
  add_test(NAME package_${case} COMMAND ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/test_package.py -v ${case})
  set_tests_properties(package_${case} PROPERTIES LABELS "package;native" ENVIRONMENT "${environment}" TIMEOUT 900)
endforeach()
set_property(TEST package_Released APPEND PROPERTY LABELS slow)

add_test(NAME dependencies COMMAND ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/test_dependencies.py -v)
set_tests_properties(dependencies PROPERTIES LABELS "package;native" ENVIRONMENT "${environment}")

add_test(NAME docs COMMAND ${Python3_EXECUTABLE} ${CMAKE_CURRENT_SOURCE_DIR}/test_docs.py)
set_tests_properties(docs PROPERTIES LABELS "package;native")
