/* A team over MPI against one process. Every rank runs every test. */
#include "support/allocator.h"
#include "support/networks.h"

#include <math.h>
#include <minigpt/mpi.h>
#include <stdlib.h>
#include <time.h>

enum { STEPS = 100 };

static mgpt_team *team;

static mgpt_trainer *new_trainer(mgpt_model *model, size_t sequences, const mgpt_team *with) {
    const mgpt_trainer_options options = {.loss = MGPT_CROSS_ENTROPY,
                                          .sequences = sequences,
                                          .length = TINY_LENGTH,
                                          .optimizer = {.learning_rate = 0.003, .clip_norm = 1},
                                          .team = with};
    mgpt_trainer *trainer = NULL;
    assert_ok(mgpt_trainer_create(model, &options, &trainer));
    return trainer;
}

static void assert_equal_on_every_rank(const mgpt_model *model) {
    const numbers first = all_weights(model);
    MPI_Bcast(first.values, (int)first.count, MPI_DOUBLE, 0, MPI_COMM_WORLD);
    assert_near(distance(first, all_weights(model)), 0, 0);
}

typedef struct setting {
    size_t threads, sequences, batches, steps;
    bool frozen_start;
    bool threads_by_rank; /* Each rank has one thread more than the rank before. */
} setting;

/* Gives the loss of each step, and then that of an evaluation. */
static void train(setting how, const mgpt_team *with, double curve[STEPS + 1]) {
    mgpt_context *context = new_context(how.threads + (with && how.threads_by_rank ? with->rank : 0));
    mgpt_model *model = tiny_gpt(context, 16, 0.1, MGPT_F32);
    for (size_t i = 0; how.frozen_start && i < 3; i++)
        assert_ok(mgpt_model_freeze(model, (const char *[]){"embedding", "positions", "block0"}[i], true));
    mgpt_trainer *trainer = new_trainer(model, how.sequences, with);
    id_batch ids[2];
    for (size_t step = 0; step < how.steps; step++) {
        const mgpt_batch batches[] = {*fill_batch(&ids[0], how.sequences, TINY_LENGTH, step % 5 + 1),
                                      *fill_batch(&ids[1], 1, TINY_LENGTH - 2, 9)};
        ids[0].targets[0] = MGPT_UNSCORED;
        mgpt_step_report report;
        assert_ok(mgpt_trainer_step(trainer, batches, how.batches, &report));
        assert_int_equal(report.scored, how.sequences * TINY_LENGTH - 1 + (how.batches - 1) * (TINY_LENGTH - 2));
        curve[step] = report.loss;
    }
    mgpt_loss_total total = {0, 0};
    assert_ok(mgpt_trainer_evaluate(trainer, fill_batch(&ids[0], 5, TINY_LENGTH, 77), &total));
    assert_int_equal(total.count, 5 * TINY_LENGTH);
    curve[how.steps] = mgpt_mean_loss(total);
    if (with) assert_equal_on_every_rank(model);
    mgpt_trainer_destroy(trainer);
    mgpt_model_destroy(model);
    mgpt_context_destroy(context);
}

static void a_team_gives_the_loss_curve_of_one_process(void **state) {
    (void)state;
    const setting settings[] = {
        {.threads = 1, .sequences = 7, .batches = 1, .steps = STEPS},
        {.threads = 1, .sequences = 1, .batches = 1, .steps = 5}, /* Some ranks have nothing to do. */
        {.threads = 1, .sequences = 4, .batches = 2, .steps = 5}, /* Some have no part in the last batch. */
        {.threads = 2, .sequences = 64, .batches = 1, .steps = 3},
        {.threads = 1, .sequences = 71, .batches = 2, .steps = 10, .threads_by_rank = true},
        {.threads = 1, .sequences = 5, .batches = 2, .steps = 5, .frozen_start = true},
    };
    double gap = 0;
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        double alone[STEPS + 1], together[STEPS + 1];
        train(settings[i], NULL, alone);
        train(settings[i], team, together);
        for (size_t step = 0; step <= settings[i].steps; step++) {
            assert_near(together[step], alone[step], 2e-5);
            gap = fmax(gap, fabs(together[step] - alone[step]));
        }
    }
    if (team->rank == 0) print_message("the curves are at most %.1e apart\n", gap);
}

/* A layer that passes its input on, and in the backward pass notes how many sums have been started, or fails. */
static size_t sums_started, sums_before_probe;
static bool probe_fails;

static mgpt_status count_sum(void *user, mgpt_dtype dtype, void *values, size_t count) {
    sums_started++;
    return team->start_sum(user, dtype, values, count);
}

static mgpt_status probe_forward(const mgpt_layer *layer, mgpt_run *run, mgpt_tensor x, mgpt_tensor y) {
    (void)layer;
    return mgpt_copy(mgpt_run_queue(run), x, y);
}

static mgpt_status probe_backward(const mgpt_layer *layer, mgpt_run *run, mgpt_tensor x, mgpt_tensor dy,
                                  mgpt_tensor dx) {
    (void)x;
    sums_before_probe = sums_started;
    return probe_fails ? MGPT_FAIL(MGPT_ERROR_IO, "the probe failed") : probe_forward(layer, run, dy, dx);
}

static void sums_start_inside_the_backward_pass_and_one_failure_is_everyones(void **state) {
    workshop *shop = *state;
    static const mgpt_layer_type probe = {.size = sizeof probe,
                                          .name = "probe",
                                          .declare = declare_same_shape,
                                          .forward = probe_forward,
                                          .calc_hidden_gradient = probe_backward};
    assert_ok(mgpt_add_embedding(shop->layers, NULL, &(mgpt_embedding_options){.width = 8}));
    assert_ok(mgpt_add_layer(shop->layers, NULL, &probe, NULL));
    assert_ok(mgpt_add_block(shop->layers, NULL, NULL));
    assert_ok(mgpt_add_linear(shop->layers, NULL, &(mgpt_linear_options){.outputs = TINY_VOCABULARY}));
    mgpt_model *model = NULL;
    assert_ok(mgpt_model_create(shop->layers, &(mgpt_model_options){.input = {1, TINY_VOCABULARY}}, &model));
    mgpt_team counted = *team;
    counted.start_sum = count_sum;
    mgpt_trainer *trainer = new_trainer(model, 6, &counted);
    id_batch ids;
    const mgpt_batch *batch = fill_batch(&ids, 6, TINY_LENGTH, 1);

    const numbers before = all_weights(model);
    probe_fails = team->rank == 1;
    assert_fails(mgpt_trainer_step(trainer, batch, 1, NULL), probe_fails ? MGPT_ERROR_IO : MGPT_ERROR_DEVICE,
                 probe_fails ? "the probe failed" : "1 of the team's");
    assert_near(distance(before, all_weights(model)), 0, 0);

    probe_fails = false;
    sums_started = 0;
    assert_ok(mgpt_trainer_step(trainer, batch, 1, NULL));
    assert_int_equal(sums_before_probe, 2); /* The head's and the block's. */
    assert_equal_on_every_rank(model);
    mgpt_trainer_destroy(trainer);
    mgpt_model_destroy(model);
}

/* No rank calls MPI while it waits, so only the teams' own threads can bring the sum about. */
static void sums_move_while_the_caller_is_busy(void **state) {
    (void)state;
    enum { COUNT = 1 << 20, PATIENCE_SECONDS = 60 };
    float *values = checked_calloc(COUNT, sizeof *values);
    for (size_t i = 0; i < COUNT; i++) values[i] = (float)(i % 100);
    assert_ok(team->start_sum(team->user, MGPT_F32, values, COUNT));
    const volatile float *last = &values[COUNT - 1];
    const float expected = (float)((COUNT - 1) % 100 * team->size);
    for (const double start = mgpt_seconds(); *last != expected && mgpt_seconds() < start + PATIENCE_SECONDS;)
        nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
    const float unasked = *last;
    assert_ok(team->finish_sums(team->user));
    assert_near(unasked, expected, 0);
    for (size_t i = 0; i < COUNT; i++) assert_near(values[i], (double)(i % 100 * team->size), 0);
    free(values);
}

static void any_number_of_sums_may_be_started(void **state) {
    (void)state;
    double values[1000];
    for (size_t i = 0; i < COUNT_OF(values); i++) {
        values[i] = (double)i;
        assert_ok(team->start_sum(team->user, MGPT_F64, &values[i], 1));
    }
    assert_ok(team->finish_sums(team->user));
    for (size_t i = 0; i < COUNT_OF(values); i++) assert_near(values[i], (double)(i * team->size), 0);
    assert_fails(team->start_sum(team->user, MGPT_I32, values, 1), MGPT_ERROR_ARGUMENT, "float32 or float64");
}

static mgpt_status make_a_team(mgpt_context *context, void *user) {
    (void)user;
    mgpt_team *another = NULL;
    MGPT_TRY(mgpt_mpi_team_create(context, MPI_COMM_WORLD, &another));
    mgpt_mpi_team_destroy(another);
    return MGPT_OK;
}

static void each_allocation_may_fail(void **state) {
    (void)state;
    assert_true(fail_each_allocation(NULL, make_a_team, NULL) > 0);
}

int main(int argc, char **argv) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_team_gives_the_loss_curve_of_one_process),
        workshop_test(sums_start_inside_the_backward_pass_and_one_failure_is_everyones),
        cmocka_unit_test(sums_move_while_the_caller_is_busy),
        cmocka_unit_test(any_number_of_sums_may_be_started),
        cmocka_unit_test(each_allocation_may_fail),
    };
    mgpt_context *context = new_context(1);
    assert_fails(mgpt_mpi_team_create(context, MPI_COMM_WORLD, &team), MGPT_ERROR_ARGUMENT, "MPI_Init");
    int threading = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &threading);
    assert_ok(mgpt_mpi_team_create(context, MPI_COMM_WORLD, &team));
    setenv("CMOCKA_TEST_ABORT", "1", 1); /* A rank that went on to the next test would leave the others waiting. */
    const int failures = cmocka_run_group_tests(tests, NULL, NULL);
    mgpt_mpi_team_destroy(team);
    mgpt_context_destroy(context);
    MPI_Finalize();
    return failures;
}
