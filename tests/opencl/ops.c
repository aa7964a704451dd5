#include "ops/ops.h"
#include <minigpt/opencl.h>
int main(void) { return run_op_tests("opencl", &(mgpt_context_options){.device = mgpt_opencl_device(), .threads = 1}, MGPT_F32); }
