#include "devices/ops/ops.h"

#include <minigpt/device.h>

enum { MAX_TESTS = 64 };

const op_shape op_shapes[OP_SHAPE_COUNT] = {
    {1, 1},  {2, 2},  {5, 3},  {3, 4},  {1, 5},  {7, 7},  {2, 8},  {3, 9},   {4, 15},    {5, 16},
    {6, 17}, {3, 31}, {2, 32}, {9, 33}, {3, 63}, {2, 64}, {5, 65}, {4, 129}, {263, 257}, {3, 20011},
};

static bench shared;
static const char *group_name;
static const mgpt_context_options *group_options;
static mgpt_dtype group_dtype;

static int open_group(void **state) {
    bench_open(&shared, group_name, group_options, group_dtype);
    *state = &shared;
    return 0;
}

static int close_group(void **state) {
    bench_close(*state);
    return 0;
}

void require_host_float32(const bench *on) {
    if (on->dtype == MGPT_F32 && on->queue->type->runs_on_host) return;
    print_message("skipped: this precision is for float32 on the host\n");
    skip();
}

static int clear_bench(void **state) {
    assert_ok(mgpt_queue_set_precision(((bench *)*state)->queue, MGPT_PRECISION_AUTO));
    bench_clear(*state);
    return 0;
}

int run_op_tests(const char *name, const mgpt_context_options *options, mgpt_dtype dtype) {
    const op_tests files[] = {product_tests, low_precision_tests, sum_tests, elementwise_tests,
                              norm_tests,    attention_tests,     loss_tests};
    struct CMUnitTest tests[MAX_TESTS];
    size_t count = 0;
    for (size_t file = 0; file < COUNT_OF(files); file++) {
        for (size_t i = 0; i < files[file].count; i++) {
            if (count == MAX_TESTS) fail_test("raise MAX_TESTS");
            tests[count] = files[file].tests[i];
            tests[count++].teardown_func = clear_bench;
        }
    }
    group_name = name;
    group_options = options;
    group_dtype = dtype;
    return _cmocka_run_group_tests(name, tests, count, open_group, close_group);
}
