add_library(test_support STATIC allocator.c networks.c support.c tensors.c)
target_include_directories(test_support PUBLIC ..)
target_compile_options(test_support PUBLIC -pthread)
target_link_libraries(test_support PUBLIC minigpt::minigpt PkgConfig::cmocka m -pthread)
