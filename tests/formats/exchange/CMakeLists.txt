if(NOT MINIGPT_BPE)
  return()
endif()

foreach(name adapter export folders import)
  minigpt_add_test(exchange_${name} ${name}.c language_models.c)
  target_link_libraries(test_exchange_${name} PRIVATE test_files)
endforeach()
set_tests_properties(exchange_export PROPERTIES
  FIXTURES_REQUIRED comma_locale ENVIRONMENT LOCPATH=${PROJECT_BINARY_DIR}/tests/formats)

# The model has learned "abc cab bca", and the example must teach it another order.
string(REPEAT "aa bb cc " 300 text)
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/pairs.txt "${text}\n")
add_test(NAME example_finetune COMMAND sh -c "rm -f tuned.safetensors && exec \"$0\" \"$1\" pairs.txt tuned.safetensors 300"
  $<TARGET_FILE:finetune> ${PROJECT_SOURCE_DIR}/tests/formats/version1_language.safetensors)
set_tests_properties(example_finetune PROPERTIES LABELS native PASS_REGULAR_EXPRESSION "After:.*aa bb cc aa")

add_executable(test_probe probe.c)
target_link_libraries(test_probe PRIVATE minigpt::minigpt)
if(MINIGPT_PEER_TESTS)
  foreach(group Pretrained Small)
    string(TOLOWER exchange_peers_${group} name)
    add_test(NAME ${name} COMMAND ${MINIGPT_PYTHON} ${CMAKE_CURRENT_SOURCE_DIR}/peers.py
      $<TARGET_FILE:test_probe> $<TARGET_FILE:minigpt_cli> ${MINIGPT_MODELS_DIR} ${group})
    set_tests_properties(${name} PROPERTIES LABELS slow TIMEOUT 1800)
  endforeach()
  add_test(NAME exchange_peers_families COMMAND ${MINIGPT_PYTHON} -B ${CMAKE_CURRENT_SOURCE_DIR}/families.py
    $<TARGET_FILE:test_probe> $<TARGET_FILE:minigpt_cli> ${MINIGPT_MODELS_DIR})
  set_tests_properties(exchange_peers_families PROPERTIES LABELS slow TIMEOUT 1800)
endif()
