# Trains the model that name_generator links in. With no list of names, it learns from made-up names of villages.
set(MINIGPT_NAMES "" CACHE FILEPATH "The names, one on each line, that examples/name_generator learns from")

set(names ${MINIGPT_NAMES})
set(training --preset quick)
if(NOT names)
  set(villages "")
  foreach(start Alder Ash Birch Black Brad Brook Chester Clay Cold East Elm Fair Fern Glen Green Hart Hazel High Holly
      Kings Lang Long Marsh Mill New North Oak Raven Red Rose Sand Stan Stone Thorn Water West White Willow Winter Wood)
    foreach(end borough bourne bridge bury by combe dale field ford gate ham holme hurst ley mere stead ton well wick)
      string(APPEND villages "${start}${end}\n")
    endforeach()
  endforeach()
  set(names ${CMAKE_CURRENT_BINARY_DIR}/villages.txt)
  set(training --model mlp --context 5 --embed 8 --hidden 64 --steps 400 --lr 0.02 --eval-every 0 --threads 1)
  file(CONFIGURE OUTPUT ${names} CONTENT "${villages}")
endif()

add_custom_command(OUTPUT names_model.c BYPRODUCTS names.safetensors
  COMMAND minigpt_cli train --data ${names} --lines ${training} --out names.safetensors --force
  COMMAND minigpt_cli export names.safetensors --format c --out names_model.c --force
  DEPENDS minigpt_cli ${names}
  VERBATIM)
