add_library(test_files STATIC models.c scratch.c)
target_link_libraries(test_files PUBLIC test_support)

foreach(name checkpoint damage interruption io model_file)
  minigpt_add_test(formats_${name} ${name}.c)
  target_link_libraries(test_formats_${name} PRIVATE test_files)
endforeach()
target_compile_definitions(test_formats_model_file PRIVATE SOURCE_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
set_tests_properties(formats_interruption PROPERTIES LABELS native)
