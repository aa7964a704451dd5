/* The optimizers and schedules, against their formulas worked by hand. */
#include "support/networks.h"

#include <math.h>
#include <stdlib.h>

static void the_rate_warms_up_holds_and_decays(void **state) {
    (void)state;
    const mgpt_schedule linear = {4, 24, MGPT_DECAY_LINEAR, 0.5, 0.2};
    const mgpt_schedule cosine = {.steps = 90, .decay = MGPT_DECAY_COSINE};
    assert_near(mgpt_schedule_scale(&(mgpt_schedule){0}, 1000), 1, 0);
    assert_near(mgpt_schedule_scale(&linear, 0), 0.25, 1e-12);
    assert_near(mgpt_schedule_scale(&linear, 2), 0.75, 1e-12);
    assert_near(mgpt_schedule_scale(&linear, 4), 1, 1e-12);
    assert_near(mgpt_schedule_scale(&linear, 14), 1, 1e-12);
    assert_near(mgpt_schedule_scale(&linear, 19), 0.6, 1e-12);
    assert_near(mgpt_schedule_scale(&linear, 1000), 0.2, 1e-12);
    assert_near(mgpt_schedule_scale(&cosine, 0), 1, 1e-12);
    assert_near(mgpt_schedule_scale(&cosine, 30), 0.75, 1e-12);
}

static void the_rate_is_positive_for_the_shortest_runs_and_longest_warm_ups(void **state) {
    (void)state;
    for (mgpt_schedule schedule = {0}; schedule.decay <= MGPT_DECAY_LINEAR; schedule.decay++) {
        for (schedule.steps = 1; schedule.steps < 5; schedule.steps++) {
            for (schedule.warmup_steps = 0; schedule.warmup_steps < 7; schedule.warmup_steps++) {
                for (uint64_t step = 0; step < 9; step++) {
                    const double scale = mgpt_schedule_scale(&schedule, step);
                    assert_true(scale <= 1 && (step < schedule.steps ? scale > 0 : scale >= 0));
                }
            }
        }
    }
}

/* y = w·x + b, from w = 2 and b = 1. */
typedef struct line {
    mgpt_model *model;
    mgpt_run *run;
    mgpt_optimizer *optimizer;
    mgpt_step_report report;
} line;

static line new_line(workshop *shop, mgpt_optimizer_options options) {
    line l = {0};
    assert_ok(mgpt_add_linear(fresh_layers(shop), "l", &(mgpt_linear_options){.outputs = 1}));
    l.model = exact_model(shop->layers, (mgpt_shape){1, 0});
    assert_ok(mgpt_model_write(l.model, parameter_named(l.model, "l.weight"), MGPT_F64, &(double){2}));
    assert_ok(mgpt_model_write(l.model, parameter_named(l.model, "l.bias"), MGPT_F64, &(double){1}));
    assert_ok(mgpt_optimizer_create(l.model, &options, &l.optimizer));
    assert_ok(mgpt_run_create(l.model, &(mgpt_run_options){.mode = MGPT_TRAIN, .sequences = 2}, &l.run));
    return l;
}

/* A step on two like examples, for which the mean loss has the gradient 3·g for w, and 4·g for b. */
static mgpt_status step_line(line *l, double g) {
    assert_ok(mgpt_forward(l->run, &(mgpt_batch){.inputs = (double[]){0.75, 0.75}, .sequences = 2}));
    assert_ok(mgpt_set_loss(l->run, (double[]){4 * g, 4 * g}, (mgpt_loss_total){5, 2}));
    assert_ok(mgpt_backward(l->run));
    MGPT_TRY(mgpt_begin_step(l->optimizer, &l->run, 1, &l->report));
    return mgpt_update_weights(l->optimizer, l->run);
}

static void assert_line(const line *l, double w, double b) {
    const numbers weights = all_weights(l->model);
    assert_near(weights.values[0], w, 1e-12);
    assert_near(weights.values[1], b, 1e-12);
    free(weights.values);
}

static void free_line(line l) {
    mgpt_run_destroy(l.run);
    mgpt_optimizer_destroy(l.optimizer);
    mgpt_model_destroy(l.model);
}

static void sgd_keeps_momentum_and_decays_only_the_weight(void **state) {
    line l = new_line(*state, (mgpt_optimizer_options){.type = mgpt_sgd(), .weight_decay = 10});
    assert_ok(step_line(&l, 1));
    assert_line(&l, 0.9 * 2 - 0.03, 1 - 0.04);
    assert_ok(step_line(&l, -2));
    assert_line(&l, 0.9 * 1.77 - 0.01 * (0.9 * 3 - 6), 0.96 - 0.01 * (0.9 * 4 - 8));
    free_line(l);
}

static void adam_corrects_its_bias_and_decays_apart_from_the_gradient(void **state) {
    line l = new_line(*state, (mgpt_optimizer_options){.weight_decay = 5, .epsilon = 0.5, .vector_rate = 0.1});
    double weights[] = {2, 1}, mean[2] = {0}, square[2] = {0};
    const double gradients[] = {1, -0.3, 0, 2.5};
    for (int step = 1; step <= 4; step++) {
        assert_ok(step_line(&l, gradients[step - 1]));
        weights[0] *= 1 - 0.001 * 5;
        for (int i = 0; i < 2; i++) {
            const double g = (3 + i) * gradients[step - 1];
            mean[i] = 0.9 * mean[i] + 0.1 * g;
            square[i] = 0.999 * square[i] + 0.001 * g * g;
            const double deviation = sqrt(square[i] / (1 - pow(0.999, step)));
            weights[i] -= (i ? 0.1 : 0.001) * mean[i] / (1 - pow(0.9, step)) / (deviation + 0.5);
        }
        assert_line(&l, weights[0], weights[1]);
    }
    free_line(l);
}

/* The singular values of a diagonal matrix are its elements, so Muon's iteration works on each alone. */
static void muon_orthogonalises_the_momentum_of_tall_and_wide_matrices(void **state) {
    for (size_t rows = 2; rows <= 3; rows++) {
        const size_t cols = 5 - rows;
        mgpt_layer *layers = fresh_layers(*state);
        assert_ok(mgpt_add_linear(layers, NULL, &(mgpt_linear_options){.outputs = rows, .no_bias = true}));
        line l = {.model = exact_model(layers, (mgpt_shape){cols, 0})};
        const mgpt_optimizer_options options = {.type = mgpt_muon(), .weight_decay = 5};
        assert_ok(mgpt_optimizer_create(l.model, &options, &l.optimizer));
        assert_ok(mgpt_run_create(l.model, &(mgpt_run_options){.mode = MGPT_TRAIN, .sequences = 2}, &l.run));

        const numbers expected = all_weights(l.model);
        const double gradients[2][2] = {{3, -4}, {-1, 0.5}};
        double momentum[2] = {0}, ahead[2];
        for (size_t step = 0; step < 2; step++) {
            double x[6] = {1}, dy[6] = {gradients[step][0]};
            x[cols + 1] = 1, dy[rows + 1] = gradients[step][1];
            assert_ok(mgpt_forward(l.run, &(mgpt_batch){.inputs = x, .sequences = 2}));
            assert_ok(mgpt_set_loss(l.run, dy, (mgpt_loss_total){1, 1}));
            assert_ok(mgpt_backward(l.run));
            assert_ok(mgpt_begin_step(l.optimizer, &l.run, 1, NULL));
            assert_ok(mgpt_update_weights(l.optimizer, l.run));

            for (size_t i = 0; i < expected.count; i++) expected.values[i] *= 1 - 0.02 * 5;
            for (size_t i = 0; i < 2; i++) {
                momentum[i] = 0.85 * momentum[i] + 0.15 * gradients[step][i];
                ahead[i] = 0.85 * momentum[i] + 0.15 * gradients[step][i];
            }
            for (size_t i = 0; i < 2; i++) {
                double s = ahead[i] / hypot(ahead[0], ahead[1]);
                for (int round = 0; round < 5; round++) s = 3.4445 * s - 4.775 * pow(s, 3) + 2.0315 * pow(s, 5);
                expected.values[i * cols + i] -= 0.02 * (rows > cols ? sqrt(1.5) : 1) * s;
            }
        }
        assert_near(distance(all_weights(l.model), expected), 0, 1e-7);
        free_line(l);
    }
}

static const mgpt_optimizer_options *plain_descent(void) {
    static mgpt_optimizer_options options;
    options = (mgpt_optimizer_options){.type = mgpt_sgd(), .learning_rate = 1, .momentum = MGPT_ZERO};
    return &options;
}

static void clipping_scales_only_a_gradient_above_the_norm(void **state) {
    mgpt_optimizer_options options = *plain_descent();
    options.clip_norm = 1;
    line l = new_line(*state, options);
    assert_ok(step_line(&l, 0.1));
    assert_line(&l, 1.7, 0.6);
    assert_ok(step_line(&l, 1e7));
    assert_line(&l, 1.1, -0.2);
    assert_near(l.report.gradient_norm, 5e7, 1e-6);
    free_line(l);
}

static void the_report_follows_the_schedule(void **state) {
    mgpt_optimizer_options options = *plain_descent();
    options.schedule.warmup_steps = 10;
    line l = new_line(*state, options);
    mgpt_optimizer_set_steps(l.optimizer, 4);
    assert_ok(step_line(&l, 1));
    assert_line(&l, 2 - 1.5, 1 - 2);
    assert_int_equal(l.report.step, 5);
    assert_int_equal(l.report.scored, 2);
    assert_near(l.report.learning_rate, 0.5, 1e-12);
    assert_near(l.report.loss, 2.5, 0);
    free_line(l);
}

static void a_nan_or_an_infinity_changes_nothing_and_is_named(void **state) {
    const mgpt_optimizer_type *types[] = {mgpt_adam(), mgpt_sgd(), mgpt_muon()};
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        const mgpt_optimizer_options options = {.type = types[i], .weight_decay = 0.1, .clip_norm = 1};
        line hit = new_line(*state, options), spared = new_line(*state, options);
        for (int step = 0; step < 7; step++) {
            if (step == 6) {
                assert_fails(step_line(&hit, NAN), MGPT_ERROR_NUMERIC, "l.weight");
                assert_fails(step_line(&hit, INFINITY), MGPT_ERROR_NUMERIC, "step 7");
                assert_fails(mgpt_update_weights(hit.optimizer, hit.run), MGPT_ERROR_ARGUMENT, "mgpt_begin_step");
            }
            assert_ok(step_line(&hit, step - 2.5));
            assert_ok(step_line(&spared, step - 2.5));
        }
        assert_near(distance(all_weights(hit.model), all_weights(spared.model)), 0, 0);
        assert_near(distance(all_moments(hit.model, hit.optimizer), all_moments(spared.model, spared.optimizer)), 0, 0);
        free_line(hit), free_line(spared);
    }
}

static void defaults_are_as_documented(void **state) {
    line l = new_line(*state, (mgpt_optimizer_options){.type = mgpt_muon()});
    const mgpt_optimizer_options *muon = mgpt_optimizer_get_options(l.optimizer);
    const double actual[] = {muon->learning_rate, muon->embedding_rate, muon->head_rate, muon->vector_rate,
                             muon->beta1,         muon->beta2,          muon->epsilon,   muon->momentum};
    const double expected[] = {0.02, 0.1, 0.006, 0.006, 0.8, 0.95, 1e-8, 0.85};
    for (size_t i = 0; i < COUNT_OF(actual); i++) assert_near(actual[i], expected[i], 1e-15);
    free_line(l);
}

static void bad_options_are_refused_by_name(void **state) {
    const struct {
        mgpt_optimizer_options options;
        const char *name;
    } cases[] = {
        {{.learning_rate = -1}, "learning_rate"},
        {{.learning_rate = NAN}, "learning_rate"},
        {{.head_rate = INFINITY}, "head_rate"},
        {{.weight_decay = -1}, "weight_decay"},
        {{.beta1 = 1}, "beta1"},
        {{.beta2 = 1.5}, "beta2"},
        {{.epsilon = -1}, "epsilon"},
        {{.type = mgpt_sgd(), .momentum = 1}, "momentum"},
        {{.clip_norm = -1}, "clip_norm"},
        {{.schedule.decay = MGPT_DECAY_COSINE}, "steps"},
        {{.schedule = {.steps = 5, .decay = MGPT_DECAY_LINEAR, .decay_share = 2}}, "decay_share"},
    };
    line l = new_line(*state, *plain_descent());
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        mgpt_optimizer *optimizer = NULL;
        assert_fails(mgpt_optimizer_create(l.model, &cases[i].options, &optimizer), MGPT_ERROR_ARGUMENT, cases[i].name);
    }
    free_line(l);
}

/* Moves each weight by the sum of all its gradients so far. */
static mgpt_status summing_update(void *state, mgpt_queue *queue, const mgpt_update *update) {
    (void)state;
    MGPT_TRY(mgpt_combine(queue, update->gradient_scale, update->gradient, 1, update->moments[0], update->moments[0]));
    MGPT_TRY(mgpt_combine(queue, 1, update->weight, -update->rate, update->moments[0], update->weight));
    return mgpt_clear(queue, update->gradient);
}

static void a_users_optimizer_needs_only_update(void **state) {
    const mgpt_optimizer_type summing = {.size = sizeof summing, .name = "sum", .moments = 1, .update = summing_update};
    line l = new_line(*state, (mgpt_optimizer_options){.type = &summing, .learning_rate = 0.5});
    assert_ok(step_line(&l, 1));
    assert_ok(step_line(&l, 1));
    assert_line(&l, 2 - 1.5 - 3, 1 - 2 - 4);
    free_line(l);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_rate_warms_up_holds_and_decays),
        cmocka_unit_test(the_rate_is_positive_for_the_shortest_runs_and_longest_warm_ups),
        workshop_test(sgd_keeps_momentum_and_decays_only_the_weight),
        workshop_test(adam_corrects_its_bias_and_decays_apart_from_the_gradient),
        workshop_test(muon_orthogonalises_the_momentum_of_tall_and_wide_matrices),
        workshop_test(clipping_scales_only_a_gradient_above_the_norm),
        workshop_test(the_report_follows_the_schedule),
        workshop_test(a_nan_or_an_infinity_changes_nothing_and_is_named),
        workshop_test(defaults_are_as_documented),
        workshop_test(bad_options_are_refused_by_name),
        workshop_test(a_users_optimizer_needs_only_update),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
