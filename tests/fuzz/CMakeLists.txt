# minigpt_add_fuzzer(NAME SOURCE...): a libFuzzer program, fuzz_NAME, built when MINIGPT_FUZZ is on. It may also call
# the library's internal functions. It starts from the files in seeds/NAME/ and the words in NAME.dict, if they exist.
function(minigpt_add_fuzzer name)
  if(NOT MINIGPT_FUZZ)
    # Still compiled, so that the compilers and linters see it.
    add_library(fuzz_${name} OBJECT ${ARGN})
  else()
    add_executable(fuzz_${name} ${ARGN})
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
    add_dependencies(fuzzers fuzz_${name})

    set(corpus ${CMAKE_CURRENT_BINARY_DIR}/corpus/${name})
    file(MAKE_DIRECTORY ${corpus})
    file(GLOB seeds ${CMAKE_CURRENT_SOURCE_DIR}/seeds/${name})
    file(GLOB dictionary ${CMAKE_CURRENT_SOURCE_DIR}/${name}.dict)
    list(TRANSFORM dictionary PREPEND -dict=)
    add_test(NAME fuzz_${name} COMMAND fuzz_${name} ${MINIGPT_FUZZ_FLAGS} ${dictionary} ${corpus} ${seeds})
    set_tests_properties(fuzz_${name} PROPERTIES LABELS fuzz)
  endif()
  target_include_directories(fuzz_${name} PRIVATE ${PROJECT_SOURCE_DIR}/lib ..)
  target_link_libraries(fuzz_${name} PRIVATE minigpt::minigpt-static m)
endfunction()

set(MINIGPT_FUZZ_FLAGS -max_total_time=600 CACHE STRING "libFuzzer's flags for `ctest -L fuzz`, as a list")
add_custom_target(fuzzers)

minigpt_add_fuzzer(tokenizer tokenizer.c)
minigpt_add_fuzzer(chat_template chat_template.c)
minigpt_add_fuzzer(corpus corpus.c)
minigpt_add_fuzzer(table table.c)
minigpt_add_fuzzer(config config.c)
minigpt_add_fuzzer(folder folder.c)
minigpt_add_fuzzer(model_file model_file.c)
