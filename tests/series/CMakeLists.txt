minigpt_add_test(series_learner learner.c)
minigpt_add_test(series_forecaster forecaster.c)
minigpt_add_test(series_files files.c)

minigpt_add_test(series_table table.c)
target_link_libraries(test_series_table PRIVATE minigpt_commands)

foreach(name commands public_data)
  minigpt_add_test(series_${name} ${name}.c)
  target_link_libraries(test_series_${name} PRIVATE test_shell)
endforeach()
add_dependencies(test_series_commands stream_forecast)
set_tests_properties(series_commands PROPERTIES LABELS native)
set_tests_properties(series_public_data PROPERTIES LABELS "native;slow")
