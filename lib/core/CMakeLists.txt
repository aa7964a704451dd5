target_sources(minigpt_objects PRIVATE
  array.c
  context.c
  dtype.c
  input.c
  json.c
  memory.c
  ops.c
  os.c
  output.c
  pool.c
  random.c
  status.c
  tensor.c
  utf8.c
)
minigpt_use_package(jansson)
minigpt_use_package(libutf8proc)
