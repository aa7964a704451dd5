add_library(test_files STATIC models.c scratch.c)
target_link_libraries(test_files PUBLIC test_support)

foreach(name checkpoint damage decimal_comma interruption io json_memory model_file sharing version1)
  minigpt_add_test(formats_${name} ${name}.c)
  target_link_libraries(test_formats_${name} PRIVATE test_files)
endforeach()
foreach(name model_file version1)
  target_compile_definitions(test_formats_${name} PRIVATE SOURCE_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
endforeach()
set_tests_properties(formats_interruption PROPERTIES LABELS native)
set_tests_properties(formats_sharing PROPERTIES LABELS threads)
target_link_libraries(test_formats_json_memory PRIVATE MinigptDependency::jansson)
if(WIN32) # The DLL may hold its own copy of Jansson, whose allocator the test cannot reach.
  set_tests_properties(formats_json_memory PROPERTIES DISABLED ON)
endif()

# A locale with a decimal comma, which few machines have installed.
find_program(LOCALEDEF localedef)
if(LOCALEDEF AND EXISTS /usr/share/i18n/locales/de_DE AND NOT CMAKE_CROSSCOMPILING)
  add_test(NAME comma_locale COMMAND ${LOCALEDEF} -i de_DE -f ISO-8859-1 ${CMAKE_CURRENT_BINARY_DIR}/de_DE)
  set_tests_properties(comma_locale PROPERTIES FIXTURES_SETUP comma_locale)
  set_tests_properties(formats_decimal_comma PROPERTIES
    FIXTURES_REQUIRED comma_locale ENVIRONMENT LOCPATH=${CMAKE_CURRENT_BINARY_DIR})
endif()

add_subdirectory(exchange)
