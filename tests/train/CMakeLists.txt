foreach(name precision wide_head trainer training resume tuning faults public_data
    predictor_arrays predictor_tables predictor_texts)
  minigpt_add_test(train_${name} ${name}.c)
endforeach()
target_compile_definitions(test_train_resume PRIVATE RELEASED_FILES="${PROJECT_SOURCE_DIR}/tests/formats/version1")
set_tests_properties(train_trainer PROPERTIES LABELS threads)
set_tests_properties(train_public_data PROPERTIES LABELS slow)

if(TARGET minigpt-mpi_objects)
  add_subdirectory(mpi)
endif()
