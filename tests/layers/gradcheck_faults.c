/* The gradient check fails for layers with known faults, and names the tensor. */
#include "support/networks.h"

#include <math.h>

typedef enum fault {
    NO_FAULT,
    SCATTER_ASSIGNS,
    WEIGHT_SIGN_FLIPPED,
    WEIGHT_SLIGHTLY_OFF,
    ONE_WEIGHT_OFF,
    WEIGHT_GRADIENT_IS_NAN,
    WEIGHT_GRADIENT_OVERWRITTEN,
    INPUT_SIGN_FLIPPED,
    INPUT_SLIGHTLY_OFF,
    INPUT_GRADIENT_ADDED
} fault;

enum { WIDTH = 4, SYMBOLS = 3, WRONG_COLUMN = 2 };

/* y = table[id] for ids, and y = x ⊙ table[0] for real numbers. */
typedef struct faulty {
    fault fault;
    mgpt_parameter table;
} faulty;

static mgpt_status faulty_declare(mgpt_layer *layer, mgpt_shape input, mgpt_shape *output) {
    faulty *self = mgpt_layer_data(layer);
    *output = (mgpt_shape){WIDTH, 0};
    const mgpt_parameter_spec spec = {.name = "table", .rows = input.symbols ? SYMBOLS : 1, .cols = WIDTH};
    return mgpt_declare_parameter(layer, &spec, &self->table);
}

/* On the CPU a view needs no unmapping. */
static mgpt_view view_of(mgpt_tensor tensor) {
    mgpt_view view;
    assert_ok(mgpt_map(tensor, MGPT_READ_WRITE, &view));
    return view;
}

static mgpt_status faulty_forward(const mgpt_layer *layer, mgpt_run *run, mgpt_tensor x, mgpt_tensor y) {
    const faulty *self = mgpt_layer_data(layer);
    const mgpt_tensor table = mgpt_weight(run, self->table);
    if (x.dtype == MGPT_I32) return mgpt_gather(mgpt_run_queue(run), table, x, y);
    for (size_t row = 0; row < y.rows; row++)
        for (size_t col = 0; col < WIDTH; col++)
            mgpt_set(view_of(y), row, col, mgpt_get(view_of(x), row, col) * mgpt_get(view_of(table), 0, col));
    return MGPT_OK;
}

static mgpt_status faulty_calc_hidden_gradient(const mgpt_layer *layer, mgpt_run *run, mgpt_tensor x, mgpt_tensor dy,
                                               mgpt_tensor dx) {
    (void)x;
    const faulty *self = mgpt_layer_data(layer);
    const double factor = self->fault == INPUT_SIGN_FLIPPED ? -1 : self->fault == INPUT_SLIGHTLY_OFF ? 1.001 : 1;
    for (size_t row = 0; mgpt_present(dx) && row < dx.rows; row++) {
        for (size_t col = 0; col < WIDTH; col++) {
            const double before = self->fault == INPUT_GRADIENT_ADDED ? mgpt_get(view_of(dx), row, col) : 0;
            const double weight = mgpt_get(view_of(mgpt_weight(run, self->table)), 0, col);
            mgpt_set(view_of(dx), row, col, before + factor * mgpt_get(view_of(dy), row, col) * weight);
        }
    }
    return MGPT_OK;
}

static double weight_factor(fault kind, size_t col) {
    switch (kind) {
    case WEIGHT_SIGN_FLIPPED: return -1;
    case WEIGHT_SLIGHTLY_OFF: return 1.001;
    case ONE_WEIGHT_OFF: return col == WRONG_COLUMN ? 0.999 : 1;
    case WEIGHT_GRADIENT_IS_NAN: return col == WRONG_COLUMN ? NAN : 1;
    default: return 1;
    }
}

static mgpt_status faulty_calc_delta_weights(const mgpt_layer *layer, mgpt_run *run, mgpt_tensor x, mgpt_tensor dy) {
    const faulty *self = mgpt_layer_data(layer);
    const mgpt_view dtable = view_of(mgpt_gradient(run, self->table));
    if (self->fault == WEIGHT_GRADIENT_OVERWRITTEN) MGPT_TRY(mgpt_clear(mgpt_run_queue(run), dtable.tensor));
    for (size_t row = 0; row < dy.rows; row++) {
        const size_t id = x.dtype == MGPT_I32 ? (size_t)((const int32_t *)view_of(x).data)[row * x.stride] : 0;
        for (size_t col = 0; col < WIDTH; col++) {
            const double before = self->fault == SCATTER_ASSIGNS ? 0 : mgpt_get(dtable, id, col);
            const double part =
                mgpt_get(view_of(dy), row, col) * (x.dtype == MGPT_I32 ? 1 : mgpt_get(view_of(x), row, col));
            mgpt_set(dtable, id, col, before + weight_factor(self->fault, col) * part);
        }
    }
    return MGPT_OK;
}

static mgpt_status faulty_update_weights(const mgpt_layer *layer, mgpt_run *run, mgpt_optimizer *optimizer) {
    const faulty *self = mgpt_layer_data(layer);
    return mgpt_update_parameter(optimizer, run, self->table);
}

static const mgpt_layer_type faulty_type = {.size = sizeof faulty_type,
                                            .name = "faulty",
                                            .data_size = sizeof(faulty),
                                            .settings_size = sizeof(fault),
                                            .declare = faulty_declare,
                                            .forward = faulty_forward,
                                            .calc_hidden_gradient = faulty_calc_hidden_gradient,
                                            .calc_delta_weights = faulty_calc_delta_weights,
                                            .update_weights = faulty_update_weights};

static const mgpt_gradcheck_options on_ids = {.input = {1, SYMBOLS}}, on_reals = {.input = {WIDTH, 0}};
static mgpt_gradcheck_report report;

static mgpt_status check(void **state, fault kind, const mgpt_gradcheck_options *options) {
    mgpt_layer *layers = fresh_layers(*state);
    assert_ok(mgpt_add_layer(layers, "suspect", &faulty_type, &kind));
    report = (mgpt_gradcheck_report){0};
    return mgpt_check_gradients(layers, options, &report);
}

static void the_layer_passes_with_no_fault(void **state) {
    assert_ok(check(state, NO_FAULT, &on_ids));
    assert_ok(check(state, NO_FAULT, &on_reals));
    assert_true(report.relative_error < 1e-5);
}

static void a_scatter_that_assigns_fails(void **state) {
    assert_fails(check(state, SCATTER_ASSIGNS, &on_ids), MGPT_ERROR_NUMERIC, "suspect.table");
}

static void a_flipped_sign_fails(void **state) {
    assert_fails(check(state, WEIGHT_SIGN_FLIPPED, &on_reals), MGPT_ERROR_NUMERIC, "suspect.table");
    assert_near(report.analytic / report.numeric, -1, 1e-6);
    assert_fails(check(state, INPUT_SIGN_FLIPPED, &on_reals), MGPT_ERROR_NUMERIC, "input");
    assert_string_equal(report.tensor, "input");
}

static void a_gradient_a_tenth_of_a_percent_off_fails(void **state) {
    assert_fails(check(state, WEIGHT_SLIGHTLY_OFF, &on_ids), MGPT_ERROR_NUMERIC, "suspect.table");
    assert_near(report.relative_error, 1e-3, 1e-5);
    assert_fails(check(state, INPUT_SLIGHTLY_OFF, &on_reals), MGPT_ERROR_NUMERIC, "input");
    assert_ok(check(state, INPUT_SLIGHTLY_OFF, &(mgpt_gradcheck_options){.input = on_reals.input, .tolerance = 2e-3}));
}

static void one_wrong_element_is_found_and_named(void **state) {
    const fault faults[] = {ONE_WEIGHT_OFF, WEIGHT_GRADIENT_IS_NAN};
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        assert_fails(check(state, faults[i], &on_reals), MGPT_ERROR_NUMERIC, "suspect.table");
        assert_string_equal(report.tensor, "suspect.table");
        assert_int_equal(report.index, WRONG_COLUMN);
    }
}

static void overwriting_and_adding_in_the_wrong_places_fail(void **state) {
    assert_fails(check(state, WEIGHT_GRADIENT_OVERWRITTEN, &on_reals), MGPT_ERROR_NUMERIC, "suspect.table");
    assert_fails(check(state, INPUT_GRADIENT_ADDED, &on_reals), MGPT_ERROR_NUMERIC, "input");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        workshop_test(the_layer_passes_with_no_fault),
        workshop_test(a_scatter_that_assigns_fails),
        workshop_test(a_flipped_sign_fails),
        workshop_test(a_gradient_a_tenth_of_a_percent_off_fails),
        workshop_test(one_wrong_element_is_found_and_named),
        workshop_test(overwriting_and_adding_in_the_wrong_places_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
