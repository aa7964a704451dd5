foreach(name trainer training resume tuning faults public_data)
  minigpt_add_test(train_${name} ${name}.c)
endforeach()
set_tests_properties(train_trainer PROPERTIES LABELS threads)
set_tests_properties(train_public_data PROPERTIES LABELS slow)

if(TARGET minigpt-mpi_objects)
  add_subdirectory(mpi)
endif()
