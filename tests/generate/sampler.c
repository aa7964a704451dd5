/* The sampler against its definition, computed by sorting in double precision. */
#include "support/context.h"
#include "support/support.h"

#include <math.h>
#include <stdlib.h>

enum { MOST_TOKENS = 1000 };

typedef struct entry {
    double logit;
    int32_t id;
} entry;

static int likelier_first(const void *left, const void *right) {
    const entry *a = left, *b = right;
    return a->logit == b->logit ? a->id - b->id : a->logit > b->logit ? -1 : 1;
}

static const int32_t history[] = {0, 1, 2, 2, 3};

static void define_distribution(const mgpt_sampling_options *options, const float *logits, size_t count,
                                double *probabilities) {
    entry entries[MOST_TOKENS];
    for (size_t id = 0; id < count; id++) {
        const double penalty = id <= 3 && options->repeat_penalty > 0 ? options->repeat_penalty : 1;
        entries[id] = (entry){logits[id] > 0 ? logits[id] / penalty : logits[id] * penalty, (int32_t)id};
        probabilities[id] = 0;
    }
    qsort(entries, count, sizeof *entries, likelier_first);
    const size_t top_k = options->top_k && options->top_k < count ? options->top_k : count;
    double weights[MOST_TOKENS], total = 0, kept_total = 0;
    for (size_t i = 0; i < top_k; i++) {
        weights[i] = exp((entries[i].logit - entries[0].logit) / (options->temperature > 0 ? options->temperature : 1));
        total += weights[i];
    }
    size_t kept = 0;
    while (kept < top_k && kept_total < (options->top_p > 0 ? options->top_p : 1) * total)
        kept_total += weights[kept++];
    for (size_t i = 0; i < kept; i++) probabilities[entries[i].id] = weights[i] / kept_total;
}

static const mgpt_sampling_options filters[] = {
    {.temperature = 1},
    {.temperature = 0.4},
    {.temperature = 3},
    {.top_k = 2},
    {.top_k = 9},
    {.top_k = 60},
    {.top_p = 0.31},
    {.top_p = 0.93},
    {.top_p = 0.997, .temperature = 0.7},
    {.repeat_penalty = 1.6},
    {.repeat_penalty = 1.2, .temperature = 1.5, .top_k = 12, .top_p = 0.81},
};

static int32_t draw(mgpt_context *context, mgpt_sampling_options options, const float *logits, size_t count,
                    double uniform) {
    mgpt_sampler *sampler;
    int32_t token;
    assert_ok(mgpt_sampler_create(context, &options, count, &sampler));
    assert_ok(mgpt_sample(sampler, logits, history, COUNT_OF(history), uniform, &token));
    mgpt_sampler_destroy(sampler);
    return token;
}

static void frequencies_match_the_distribution_for_each_filter(void **state) {
    enum { TOKENS = 70, DRAWS = 10000 };
    float logits[TOKENS];
    uint64_t seed = 1;
    for (size_t id = 0; id < TOKENS; id++) logits[id] = (float)(id == 2 ? 3 : 3 * test_uniform(&seed));
    for (size_t filter = 0; filter < COUNT_OF(filters); filter++) {
        double expected[TOKENS], counts[TOKENS] = {0};
        define_distribution(&filters[filter], logits, TOKENS, expected);
        mgpt_sampler *sampler;
        assert_ok(mgpt_sampler_create(*state, &filters[filter], TOKENS, &sampler));
        for (uint64_t i = 0; i < DRAWS; i++) {
            int32_t token;
            assert_ok(mgpt_sample(sampler, logits, history, COUNT_OF(history), mgpt_random_uniform(filter, i), &token));
            counts[token]++;
        }
        mgpt_sampler_destroy(sampler);
        for (size_t id = 0; id < TOKENS; id++) {
            const double mean = DRAWS * expected[id];
            assert_near(counts[id], mean, mean > 0 ? 1 + 4.5 * sqrt(mean * (1 - expected[id])) : 0);
        }
    }
}

/* Sharper than counting: each token owns its share of [0, 1), in the order of the ids. */
static void check_shares(mgpt_context *context, const mgpt_sampling_options *options, const float *logits,
                         size_t count) {
    double expected[MOST_TOKENS], before = 0;
    define_distribution(options, logits, count, expected);
    mgpt_sampler *sampler;
    assert_ok(mgpt_sampler_create(context, options, count, &sampler));
    for (size_t id = 0; id < count; id++) {
        const double margin = 1e-5, ends[] = {before + margin, before + expected[id] - margin};
        for (size_t end = 0; end < 2 && expected[id] > 2 * margin && (count < 200 || id % 7 == 0); end++) {
            int32_t token;
            assert_ok(mgpt_sample(sampler, logits, history, COUNT_OF(history), ends[end], &token));
            assert_int_equal(token, id);
        }
        before += expected[id];
    }
    mgpt_sampler_destroy(sampler);
}

static void each_token_owns_its_share_at_any_size_and_with_ties(void **state) {
    static const size_t sizes[] = {4, 63, 64, 65, 130, MOST_TOKENS};
    uint64_t seed = 2;
    for (size_t round = 0; round < 2 * COUNT_OF(sizes); round++) {
        float logits[MOST_TOKENS];
        for (size_t id = 0; id < sizes[round / 2]; id++) {
            const double logit = 5 * test_uniform(&seed) - (round % 4 < 2 ? 0 : 30);
            logits[id] = (float)(round % 2 ? rint(logit) : logit);
        }
        for (size_t i = 0; i < COUNT_OF(filters); i++) check_shares(*state, &filters[i], logits, sizes[round / 2]);
    }
}

static const double extremes[] = {0, 0.5, 1 - 0x1p-53};

static void tiny_settings_give_the_likeliest_token(void **state) {
    static const mgpt_sampling_options greedy[] = {
        {.temperature = MGPT_ZERO}, {.temperature = 1e-30}, {.temperature = 1e-15}, {.top_k = 1}, {.top_p = 1e-9},
        {.top_p = MGPT_ZERO}};
    static const float logits[] = {1, -1e30F, 1.001F, 0.9F, -INFINITY};
    for (size_t i = 0; i < COUNT_OF(greedy); i++) {
        for (size_t u = 0; u < COUNT_OF(extremes); u++)
            assert_int_equal(draw(*state, greedy[i], logits, 5, extremes[u]), 2);
    }
    assert_int_equal(draw(*state, greedy[0], (float[]){-1, -0.0F, 0, 0}, 4, 0.9), 1);
}

static void large_settings_cut_nothing(void **state) {
    static const mgpt_sampling_options uncut[] = {
        {.top_k = 6}, {.top_k = SIZE_MAX}, {.top_p = 1}, {.temperature = 1e300}};
    static const float logits[] = {-INFINITY, -12, 3, 2, -12, -INFINITY};
    for (size_t i = 0; i < COUNT_OF(uncut); i++) {
        assert_int_equal(draw(*state, uncut[i], logits, 6, extremes[0]), 1);
        assert_int_equal(draw(*state, uncut[i], logits, 6, extremes[2]), 4);
    }
    assert_int_equal(draw(*state, (mgpt_sampling_options){.top_k = 5}, logits, 6, extremes[0]), 1);
    assert_int_equal(draw(*state, filters[0], (float[]){-1e30F, 1e30F, 1e30F, 0}, 4, 0.7), 2);
}

static void the_penalty_reaches_back_over_its_window(void **state) {
    static const float logits[] = {4, 5, 6, 7, 1};
    static const int32_t expected[] = {2, 1, 1, 0, 4};
    for (size_t window = 1; window <= COUNT_OF(history); window++) {
        const mgpt_sampling_options options = {
            .repeat_penalty = 100, .repeat_window = window, .temperature = MGPT_ZERO};
        assert_int_equal(draw(*state, options, logits, 5, 0), expected[window - 1]);
    }
}

static void logits_that_are_no_distribution_are_refused(void **state) {
    const float bad[][2] = {{1, NAN}, {-NAN, 1}, {INFINITY, 1}, {-INFINITY, -INFINITY}};
    mgpt_sampler *sampler;
    int32_t token = 7;
    assert_ok(mgpt_sampler_create(*state, &(mgpt_sampling_options){.repeat_penalty = 2}, 2, &sampler));
    for (size_t i = 0; i < COUNT_OF(bad); i++) {
        assert_fails(mgpt_sample(sampler, bad[i], history, 2, 0.5, &token), MGPT_ERROR_NUMERIC, "NaN or infinite");
    }
    assert_fails(mgpt_sample(sampler, (float[]){0, 0}, history, 3, 0.5, &token), MGPT_ERROR_ARGUMENT, "id 2");
    assert_fails(mgpt_sample(sampler, (float[]){0, 0}, NULL, 0, 1, &token), MGPT_ERROR_ARGUMENT, "uniform is 1");
    assert_int_equal(token, 7);
    mgpt_sampler_destroy(sampler);
}

static void wrong_options_are_refused(void **state) {
    const struct {
        mgpt_sampling_options options;
        const char *words;
    } cases[] = {{{.temperature = -1}, "temperature is -1"},
                 {{.temperature = NAN}, "temperature"},
                 {{.top_p = 1.5}, "top_p is 1.5"},
                 {{.repeat_penalty = -2}, "repeat_penalty is -2"}};
    mgpt_sampler *none;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_fails(mgpt_sampler_create(*state, &cases[i].options, 5, &none), MGPT_ERROR_ARGUMENT, cases[i].words);
    }
    assert_fails(mgpt_sampler_create(*state, NULL, 0, &none), MGPT_ERROR_ARGUMENT, "vocabulary is 0");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(frequencies_match_the_distribution_for_each_filter),
        cmocka_unit_test(each_token_owns_its_share_at_any_size_and_with_ties),
        cmocka_unit_test(tiny_settings_give_the_likeliest_token),
        cmocka_unit_test(large_settings_cut_nothing),
        cmocka_unit_test(the_penalty_reaches_back_over_its_window),
        cmocka_unit_test(logits_that_are_no_distribution_are_refused),
        cmocka_unit_test(wrong_options_are_refused),
    };
    return cmocka_run_group_tests(tests, create_context, destroy_context);
}
