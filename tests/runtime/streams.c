/* With the weights still, a stream gives what the pass over the whole sequence gives. */
#include "support/networks.h"

#include <minigpt/device.h>
#include <stdlib.h>
#include <string.h>

enum { WIDTH = 6, LENGTH = 150, MAX_STREAMS = 3 };

/* Elements go in, and the whole-sequence pass says what must come out. */
typedef struct rig {
    mgpt_context *context;
    mgpt_model *model;
    mgpt_run *run;
    size_t row_bytes;
    double tolerance;
    char inputs[sizeof(double[LENGTH][WIDTH])];
    double *expected;
} rig;

static rig *new_rig(const char *isa, mgpt_dtype dtype, mgpt_mha_options attention) {
    mgpt_context *context = NULL;
    if (mgpt_context_create(&(mgpt_context_options){.threads = 2, .isa = isa}, &context) == MGPT_ERROR_UNSUPPORTED)
        return NULL;
    rig *r = checked_calloc(1, sizeof *r);
    r->context = context;
    r->row_bytes = mgpt_dtype_bytes(dtype, WIDTH);
    r->tolerance = dtype == MGPT_F64 ? 1e-11 : 2e-5;

    const mgpt_block_options block = {attention, {.activation = MGPT_SWISH}, .norm_after = true};
    mgpt_layer *layers = NULL;
    assert_ok(mgpt_sequence_create(context, &layers));
    for (int i = 0; i < 2; i++) assert_ok(mgpt_add_block(layers, NULL, &block));
    assert_ok(mgpt_model_create(layers, &(mgpt_model_options){.input = {WIDTH, 0}, .dtype = dtype}, &r->model));
    mgpt_sequence_destroy(layers);

    double inputs[LENGTH * WIDTH];
    uint64_t random = 1;
    for (size_t i = 0; i < COUNT_OF(inputs); i++) inputs[i] = 2 * test_uniform(&random);
    assert_ok(mgpt_convert(MGPT_F64, inputs, dtype, r->inputs, COUNT_OF(inputs)));
    assert_ok(mgpt_run_create(r->model, &(mgpt_run_options){.length = LENGTH}, &r->run));
    assert_ok(mgpt_forward(r->run, &(mgpt_batch){.inputs = r->inputs, .sequences = 1, .length = LENGTH}));
    r->expected = read_doubles(mgpt_run_output(r->run));
    return r;
}

static void free_rig(rig *r) {
    mgpt_run_destroy(r->run);
    mgpt_model_destroy(r->model);
    mgpt_context_destroy(r->context);
    free(r->expected);
    free(r);
}

static rig *exact_rig(size_t window) {
    return new_rig(NULL, MGPT_F64, (mgpt_mha_options){.heads = 3, .window = window, .rotary_base = 1e4});
}

static mgpt_stream *new_stream(const rig *r, size_t capacity) {
    mgpt_stream *stream = NULL;
    assert_ok(mgpt_stream_create(r->model, capacity, &stream));
    return stream;
}

static mgpt_status look(rig *r, mgpt_stream *stream, size_t first, size_t rows) {
    const mgpt_batch batch = {r->inputs + first * r->row_bytes, .sequences = 1, .length = rows, .streams = &stream};
    return mgpt_forward(r->run, &batch);
}

static void assert_rows(const rig *r, size_t output_row, size_t first, size_t rows) {
    double *actual = read_doubles(mgpt_rows(mgpt_run_output(r->run), output_row, rows));
    for (size_t i = 0; i < rows * WIDTH; i++) assert_near(actual[i], r->expected[first * WIDTH + i], r->tolerance);
    free(actual);
}

/* Takes the elements from `first` to `end`, `rows` at a time. */
static void feed(rig *r, mgpt_stream *stream, size_t first, size_t end, size_t rows) {
    for (; first < end; first += rows) {
        assert_ok(look(r, stream, first, rows));
        assert_rows(r, 0, first, rows);
        assert_ok(mgpt_stream_advance(stream, rows));
    }
}

static void a_stream_equals_the_whole_sequence_at_any_position(void **state) {
    (void)state;
    const mgpt_mha_options forms[] = {
        {.heads = 2, .window = 1},
        {.heads = 8, .head_size = 8, .window = 60, .rotary_base = 1e4},
        {.heads = 4, .kv_heads = 2, .head_size = 18, .window = 67, .rotary_base = 100, .norm_qk = true},
    };
    const char *isas[] = {NULL, "baseline", "avx2", "avx512"};
    for (size_t i = 0; i < COUNT_OF(forms) * COUNT_OF(isas); i++) {
        const char *isa = isas[i % COUNT_OF(isas)];
        rig *r = new_rig(isa, isa ? MGPT_F32 : MGPT_F64, forms[i / COUNT_OF(isas)]);
        if (!r) continue;
        mgpt_stream *stream = new_stream(r, 0);
        feed(r, stream, 0, LENGTH, 1);
        assert_ok(mgpt_stream_reset(stream, 1000000000));
        /* An angle near 10⁹ is known to 10⁻⁷ in float64. */
        if (!isa) r->tolerance = 1e-6;
        feed(r, stream, 0, LENGTH, 1);
        assert_int_equal(mgpt_stream_position(stream), 1000000000 + LENGTH);
        mgpt_stream_destroy(stream);
        free_rig(r);
    }
}

static void several_rows_go_in_at_once_while_they_fit(void **state) {
    (void)state;
    rig *r = exact_rig(140);
    mgpt_stream *stream = new_stream(r, 0);
    feed(r, stream, 0, 3, 3);
    feed(r, stream, 3, 137, 67);
    assert_fails(look(r, stream, 137, 4), MGPT_ERROR_ARGUMENT, "140");
    feed(r, stream, 137, 140, 3);
    feed(r, stream, 140, LENGTH, 1);
    mgpt_stream_destroy(stream);
    free_rig(r);
}

static void a_pass_commits_nothing_until_the_stream_advances(void **state) {
    (void)state;
    rig *r = exact_rig(5);
    mgpt_stream *stream = new_stream(r, 0);
    assert_ok(look(r, stream, 0, 4));
    assert_ok(mgpt_stream_advance(stream, 2));
    for (size_t i = 2; i < 20; i++) {
        assert_ok(look(r, stream, 100, 1));
        feed(r, stream, i, i + 1, 1);
    }
    mgpt_stream_destroy(stream);
    free_rig(r);
}

static void a_stream_with_a_capacity_ends_there(void **state) {
    (void)state;
    rig *r = exact_rig(0);
    mgpt_stream *stream = NULL;
    assert_fails(mgpt_stream_create(r->model, 0, &stream), MGPT_ERROR_ARGUMENT, "capacity");
    stream = new_stream(r, 70);
    feed(r, stream, 0, 70, 1);
    assert_fails(look(r, stream, 70, 1), MGPT_ERROR_ARGUMENT, "70");
    assert_fails(mgpt_stream_advance(stream, 1), MGPT_ERROR_ARGUMENT, " ");
    mgpt_stream_destroy(stream);
    free_rig(r);
}

static void streams_at_different_positions_advance_in_one_call(void **state) {
    (void)state;
    rig *r = exact_rig(7);
    size_t positions[MAX_STREAMS] = {0, 4, 30};
    mgpt_stream *streams[MAX_STREAMS];
    for (size_t i = 0; i < MAX_STREAMS; i++) feed(r, streams[i] = new_stream(r, 0), 0, positions[i], 1);
    for (int step = 0; step < 10; step++) {
        double inputs[MAX_STREAMS][WIDTH];
        for (size_t i = 0; i < MAX_STREAMS; i++)
            memcpy(inputs[i], r->inputs + positions[i] * r->row_bytes, r->row_bytes);
        assert_ok(mgpt_forward(r->run, &(mgpt_batch){.inputs = inputs, .sequences = MAX_STREAMS, .streams = streams}));
        for (size_t i = 0; i < MAX_STREAMS; i++) {
            assert_rows(r, i, positions[i]++, 1);
            assert_ok(mgpt_stream_advance(streams[i], 1));
        }
    }
    for (size_t i = 0; i < MAX_STREAMS; i++) mgpt_stream_destroy(streams[i]);
    free_rig(r);
}

static void a_copied_or_restored_stream_goes_on_from_there(void **state) {
    (void)state;
    rig *r = exact_rig(7), *other = exact_rig(8);
    mgpt_stream *stream = new_stream(r, 0), *copy = new_stream(r, 0), *restored = new_stream(r, 0);
    mgpt_stream *foreign = new_stream(other, 0);
    feed(r, stream, 0, 10, 1);
    const size_t size = mgpt_stream_state_size(stream);
    void *saved = checked_calloc(size, 1);
    assert_ok(mgpt_stream_copy(stream, copy));
    assert_ok(mgpt_stream_save(stream, saved, size));
    assert_ok(mgpt_stream_restore(restored, saved, size));

    assert_int_not_equal(mgpt_stream_save(stream, saved, size - 1), MGPT_OK);
    assert_int_not_equal(mgpt_stream_restore(restored, saved, size - 1), MGPT_OK);
    assert_int_not_equal(mgpt_stream_restore(foreign, saved, size), MGPT_OK);
    assert_int_not_equal(mgpt_stream_copy(foreign, copy), MGPT_OK);
    assert_int_not_equal(look(r, foreign, 0, 1), MGPT_OK);

    mgpt_stream *streams[] = {stream, copy, restored};
    for (size_t i = 0; i < COUNT_OF(streams); i++) {
        feed(r, streams[i], 10, 20, 1);
        mgpt_stream_destroy(streams[i]);
    }
    free(saved);
    mgpt_stream_destroy(foreign);
    free_rig(r), free_rig(other);
}

static void learned_positions_follow_the_stream_and_end_with_their_table(void **state) {
    mgpt_model *model = tiny_gpt(((workshop *)*state)->context, 8, 0, MGPT_F64);
    mgpt_run *run = NULL;
    mgpt_stream *stream = NULL;
    static id_batch ids;
    double whole[TINY_LENGTH][TINY_VOCABULARY], one[TINY_VOCABULARY];
    assert_ok(mgpt_run_create(model, &(mgpt_run_options){.length = TINY_LENGTH}, &run));
    assert_ok(mgpt_stream_create(model, 0, &stream));
    assert_ok(mgpt_predict(run, fill_batch(&ids, 1, TINY_LENGTH, 1), whole));
    mgpt_batch batch = {.sequences = 1, .streams = &stream};
    for (size_t i = 0; i < TINY_LENGTH; i++) {
        batch.inputs = &ids.inputs[i];
        assert_ok(mgpt_predict(run, &batch, one));
        assert_ok(mgpt_stream_advance(stream, 1));
        for (size_t id = 0; id < TINY_VOCABULARY; id++) assert_near(one[id], whole[i][id], 1e-12);
    }
    assert_fails(mgpt_predict(run, &batch, one), MGPT_ERROR_ARGUMENT, "9");
    mgpt_stream_destroy(stream);
    mgpt_run_destroy(run);
    mgpt_model_destroy(model);
}

/* The gradient check proves float64, and float64 proves the rest. */
static numbers streamed_gradients(rig *r, size_t past) {
    mgpt_stream *stream = new_stream(r, 0);
    mgpt_run *run = NULL;
    feed(r, stream, 0, past, 1);
    const mgpt_batch batch = {r->inputs + past * r->row_bytes, r->inputs, 1, .streams = &stream};
    assert_ok(mgpt_run_create(r->model, &(mgpt_run_options){.mode = MGPT_TRAIN}, &run));
    assert_ok(mgpt_forward(run, &batch));
    assert_ok(mgpt_calc_loss(run, MGPT_MSE, &batch, NULL));
    assert_ok(mgpt_backward(run));
    const numbers gradients = all_gradients(r->model, run);
    mgpt_run_destroy(run);
    mgpt_stream_destroy(stream);
    free_rig(r);
    return gradients;
}

static void streamed_gradients_agree_with_float64_on_each_instruction_set(void **state) {
    (void)state;
    const mgpt_mha_options form = {.heads = 4, .kv_heads = 2, .head_size = 10, .window = 67, .rotary_base = 100};
    const char *isas[] = {"baseline", "avx2", "avx512"};
    for (size_t i = 0; i < 2 * COUNT_OF(isas); i++) {
        const size_t past = i % 2 ? 5 : 131;
        rig *r = new_rig(isas[i / 2], MGPT_F32, form);
        if (r)
            assert_near(distance(streamed_gradients(r, past), streamed_gradients(new_rig(NULL, MGPT_F64, form), past)),
                        0, 1e-4);
    }
}

static void a_stream_that_moved_after_the_forward_pass_cannot_go_backwards(void **state) {
    (void)state;
    rig *r = exact_rig(4);
    mgpt_stream *stream = new_stream(r, 0);
    mgpt_run *run = NULL;
    const mgpt_batch batch = {r->inputs, r->inputs, 1, .streams = &stream};
    assert_ok(mgpt_run_create(r->model, &(mgpt_run_options){.mode = MGPT_TRAIN}, &run));
    assert_ok(mgpt_forward(run, &batch));
    assert_ok(mgpt_calc_loss(run, MGPT_MSE, &batch, NULL));
    assert_ok(mgpt_stream_advance(stream, 1));
    assert_fails(mgpt_backward(run), MGPT_ERROR_ARGUMENT, "before mgpt_stream_advance");
    assert_ok(look(r, stream, 1, 1));
    assert_fails(mgpt_backward(run), MGPT_ERROR_ARGUMENT, "has changed");
    mgpt_run_destroy(run);
    mgpt_stream_destroy(stream);
    free_rig(r);
}

static void a_stream_that_never_wraps_takes_batches_rewinds_and_grows(void **state) {
    (void)state;
    rig *r = exact_rig(10);
    mgpt_stream *small = NULL, *large = NULL;
    assert_fails(mgpt_stream_create_with(r->model, &(mgpt_stream_options){.never_wraps = true}, &small),
                 MGPT_ERROR_ARGUMENT, "capacity");
    assert_ok(mgpt_stream_create_with(r->model, &(mgpt_stream_options){.capacity = 70, .never_wraps = true}, &small));
    assert_ok(
        mgpt_stream_create_with(r->model, &(mgpt_stream_options){.capacity = LENGTH, .never_wraps = true}, &large));
    feed(r, small, 0, 60, 20);
    assert_ok(look(r, small, 100, 10));
    assert_ok(mgpt_stream_advance(small, 10));
    assert_fails(mgpt_stream_rewind(small, 71), MGPT_ERROR_ARGUMENT, "70");
    assert_ok(mgpt_stream_rewind(small, 15));
    feed(r, small, 55, 70, 1);

    assert_ok(mgpt_stream_copy(small, large));
    feed(r, large, 70, LENGTH, 40);
    assert_fails(mgpt_stream_copy(large, small), MGPT_ERROR_ARGUMENT, "capacity of 70");
    assert_ok(mgpt_stream_rewind(large, LENGTH - 30));
    assert_ok(mgpt_stream_reset(small, 0));
    assert_ok(mgpt_stream_copy(large, small));
    feed(r, small, 30, 40, 1);
    mgpt_stream_destroy(small), mgpt_stream_destroy(large);
    free_rig(r);
}

static void a_stream_that_has_overwritten_a_row_cannot_rewind(void **state) {
    (void)state;
    rig *r = exact_rig(10);
    mgpt_stream *stream = new_stream(r, 0);
    feed(r, stream, 0, 10, 10);
    assert_ok(mgpt_stream_rewind(stream, 2));
    feed(r, stream, 8, 10, 1);
    assert_ok(look(r, stream, 10, 1)); /* It takes the first row's slot, though it is never committed. */
    assert_fails(mgpt_stream_rewind(stream, 1), MGPT_ERROR_ARGUMENT, "wrapped");
    mgpt_stream_destroy(stream);
    free_rig(r);
}

static void a_float16_cache_takes_and_gives_float32_states(void **state) {
    (void)state;
    rig *r = new_rig(NULL, MGPT_F32, (mgpt_mha_options){.heads = 3, .window = 70, .rotary_base = 1e4});
    mgpt_stream *exact = new_stream(r, 0);
    feed(r, exact, 0, 50, 50);
    const size_t size = mgpt_stream_state_size(exact);
    void *saved = checked_calloc(size, 1);
    assert_ok(mgpt_stream_save(exact, saved, size));

    float weight[3 * WIDTH * WIDTH];
    const mgpt_parameter qkv = parameter_named(r->model, "0.attention.qkv.weight");
    assert_ok(mgpt_model_read(r->model, qkv, MGPT_BF16, weight));
    assert_ok(mgpt_model_write(r->model, qkv, MGPT_BF16, weight));
    r->tolerance = 0.05; /* The weights have 8 bits of precision now. */
    mgpt_stream *half = new_stream(r, 0);
    assert_int_equal(mgpt_stream_ring(half, 0).keys.dtype, MGPT_F16);
    assert_ok(mgpt_stream_restore(half, saved, size));
    feed(r, half, 50, 80, 1);
    assert_ok(mgpt_stream_save(half, saved, size));
    assert_ok(mgpt_stream_restore(exact, saved, size));
    feed(r, exact, 80, 90, 1);
    free(saved);
    mgpt_stream_destroy(exact), mgpt_stream_destroy(half);
    free_rig(r);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_stream_equals_the_whole_sequence_at_any_position),
        cmocka_unit_test(several_rows_go_in_at_once_while_they_fit),
        cmocka_unit_test(a_pass_commits_nothing_until_the_stream_advances),
        cmocka_unit_test(a_stream_with_a_capacity_ends_there),
        cmocka_unit_test(streams_at_different_positions_advance_in_one_call),
        cmocka_unit_test(a_copied_or_restored_stream_goes_on_from_there),
        workshop_test(learned_positions_follow_the_stream_and_end_with_their_table),
        cmocka_unit_test(streamed_gradients_agree_with_float64_on_each_instruction_set),
        cmocka_unit_test(a_stream_that_moved_after_the_forward_pass_cannot_go_backwards),
        cmocka_unit_test(a_stream_that_never_wraps_takes_batches_rewinds_and_grows),
        cmocka_unit_test(a_stream_that_has_overwritten_a_row_cannot_rewind),
        cmocka_unit_test(a_float16_cache_takes_and_gives_float32_states),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
