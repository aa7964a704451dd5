foreach(name gradcheck networks language_model)
  minigpt_add_test(models_${name} ${name}.c)
endforeach()
