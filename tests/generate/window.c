/* Generation and scoring against passes that have no cache, within the context and beyond it. */
#include "models.h"
#include "support/allocator.h"

#include <math.h>
#include <string.h>

enum { LOGITS = 14, LONGEST = 700 };

static const mgpt_description networks[] = {
    {.kind = MGPT_GPT, .gpt.architecture = MGPT_MODERN},
    {.kind = MGPT_GPT, .gpt.architecture = MGPT_GPT2},
    {.kind = MGPT_GPT, .gpt.architecture = MGPT_LLAMA, .lines = true},
    {.kind = MGPT_MLP},
    {.kind = MGPT_MLP, .lines = true},
};

/* The logits after ids[start..count), from one pass over all of them. */
static void predict_afresh(const mgpt_language_model_info *model, const int32_t *ids, size_t start, size_t count,
                           float *logits) {
    static float all[LONGEST][LOGITS];
    int32_t row[LONGEST];
    mgpt_batch batch = {.inputs = ids + start, .sequences = 1, .length = count - start};
    if (model->description.kind == MGPT_MLP) {
        for (size_t back = 1; back <= model->context; back++) {
            row[model->context - back] = back <= count ? ids[count - back] : model->start_token;
        }
        batch = (mgpt_batch){.inputs = row, .sequences = 1, .length = 1};
    }
    mgpt_run *run;
    assert_ok(mgpt_run_create(model->network, &(mgpt_run_options){.length = batch.length}, &run));
    assert_ok(mgpt_predict(run, &batch, all));
    memcpy(logits, all[batch.length - 1], sizeof *all);
    mgpt_run_destroy(run);
}

static double log_softmax(const float *logits, int32_t id) {
    double sum = 0;
    for (size_t i = 0; i < LOGITS; i++) sum += exp((double)logits[i]);
    return logits[id] - log(sum);
}

/* Draws each token of a text again, from the window that docs/generation.md describes, and scores the text. */
static void check_text(mgpt_context *context, const mgpt_language_model *model, const mgpt_generate_options *options,
                       size_t index, const mgpt_generation *text) {
    const mgpt_language_model_info info = mgpt_language_model_get_info(model);
    int32_t ids[LONGEST] = {info.start_token};
    size_t count;
    const size_t lead = info.description.lines || !*options->prompt;
    assert_ok(
        mgpt_tokenizer_encode_piece(info.tokenizer, options->prompt, strlen(options->prompt), 0, ids + lead, &count));
    count += lead;

    mgpt_sampler *sampler;
    assert_ok(mgpt_sampler_create(context, &options->sampling, strlen(ALPHABET), &sampler));
    double expected = 0, actual;
    size_t start = count > info.context ? count - info.context : 0, tokens;
    assert_int_equal(text->dropped_tokens, start);
    for (size_t i = 0; i < text->tokens; i++, count++) {
        float logits[LOGITS];
        if (count - start > info.context) start = count - (info.context + 1) / 2;
        predict_afresh(&info, ids, start, count, logits);
        const double uniform = mgpt_random_uniform(mgpt_random(options->seed, index), i);
        assert_ok(mgpt_sample(sampler, logits, ids, count, uniform, &ids[count]));
        assert_int_equal(text->ids[i], ids[count]);
        if (i < text->size) expected += log_softmax(logits, ids[count]);
    }
    mgpt_sampler_destroy(sampler);
    assert_ok(mgpt_log_probability(model, options->prompt, text->text, &actual, &tokens));
    assert_int_equal(tokens, text->size);
    assert_near(actual, expected, 2e-5 * (double)tokens);
}

static void check_generation(mgpt_context *context, mgpt_description network, size_t window,
                             mgpt_generate_options options) {
    mgpt_language_model *model;
    mgpt_generation *texts;
    assert_ok(create_random_model(context, network, window, &model));
    assert_ok(mgpt_generate(model, &options, &texts));
    for (size_t i = 0; i < options.count; i++) {
        if (options.ignore_end) assert_int_equal(texts[i].tokens, options.length);
        check_text(context, model, &options, i, &texts[i]);
    }
    mgpt_free(texts);
    mgpt_language_model_destroy(model);
}

static void cached_and_uncached_logits_agree(void **state) {
    static const int32_t ids[] = {3, 1, 4, 1, 5, 9, 2, 6, 5, 3, 5, 8};
    static const size_t steps[] = {5, 1, 1, 3, 1, 1};
    for (size_t i = 0; networks[i].kind == MGPT_GPT; i++) {
        mgpt_language_model *model;
        mgpt_run *run;
        mgpt_stream *stream;
        assert_ok(create_random_model(*state, networks[i], COUNT_OF(ids), &model));
        const mgpt_language_model_info info = mgpt_language_model_get_info(model);
        assert_ok(mgpt_run_create(info.network, &(mgpt_run_options){.length = 5, .last_only = true}, &run));
        assert_ok(mgpt_stream_create(info.network, COUNT_OF(ids), &stream));
        for (size_t step = 0, fed = 0; step < COUNT_OF(steps); fed += steps[step++]) {
            float cached[LOGITS], uncached[LOGITS];
            const mgpt_batch batch = {.inputs = ids + fed, .sequences = 1, .length = steps[step], .streams = &stream};
            assert_ok(mgpt_predict(run, &batch, cached));
            assert_ok(mgpt_stream_advance(stream, steps[step]));
            predict_afresh(&info, ids, 0, fed + steps[step], uncached);
            for (size_t id = 0; id < LOGITS; id++) assert_near(cached[id], uncached[id], 2e-5);
        }
        mgpt_stream_destroy(stream);
        mgpt_run_destroy(run);
        mgpt_language_model_destroy(model);
    }
}

static void the_window_slides_for_any_prompt_and_length(void **state) {
    static const char *const prompts[] = {"", "bad", "abcdefg", "jihgfedcbaabcdefghij"};
    static const size_t windows[] = {1, 2, 7, 8};
    for (size_t i = 0; i < COUNT_OF(networks); i++) {
        for (size_t j = 0; j < COUNT_OF(prompts) * COUNT_OF(windows); j++) {
            const mgpt_generate_options options = {.prompt = prompts[j % COUNT_OF(prompts)],
                                                   .length = j % 3 ? 18 : 3,
                                                   .count = 1,
                                                   .seed = j,
                                                   .ignore_end = true};
            check_generation(*state, networks[i], windows[j / COUNT_OF(prompts)], options);
        }
    }
}

static void a_text_is_the_same_whatever_shares_its_batch(void **state) {
    const mgpt_generate_options options = {.prompt = "ab",
                                           .length = 12,
                                           .count = 35,
                                           .sampling = {.temperature = 2, .top_k = 9, .repeat_penalty = 1.3},
                                           .stops = (const char *[]){"c"},
                                           .stop_count = 1};
    for (size_t i = 0; i < COUNT_OF(networks); i++) check_generation(*state, networks[i], 6, options);
}

static void long_prompts_and_texts_take_several_passes(void **state) {
    char prompt[601] = "";
    for (size_t i = 0; i < 600; i++) prompt[i] = ALPHABET[1 + i * i % 7];
    mgpt_generate_options options = {.prompt = prompt, .length = 2, .count = 2, .ignore_end = true};
    check_generation(*state, networks[1], 600, options);
    options = (mgpt_generate_options){.prompt = "", .length = 300, .count = 1, .ignore_end = true};
    check_generation(*state, networks[3], 4, options);
}

static mgpt_status generate_and_score(mgpt_context *context, void *network) {
    mgpt_language_model *model;
    MGPT_TRY(create_random_model(context, *(const mgpt_description *)network, 4, &model));
    const mgpt_generate_options options = {.prompt = "abc", .length = 5, .count = 2};
    mgpt_generation *texts = NULL;
    double log_probability;
    mgpt_status status = mgpt_generate(model, &options, &texts);
    if (status == MGPT_OK) status = mgpt_log_probability(model, "a", "bcdefg", &log_probability, NULL);
    mgpt_free(texts);
    mgpt_language_model_destroy(model);
    return status;
}

static void a_context_may_be_longer_than_a_stream(void **state) {
    mgpt_language_model *model = NULL;
    mgpt_generation *text = NULL;
    const size_t window = 2 * (size_t)MGPT_MAX_RING_SLOTS;
    const char *stops[] = {"a", "b", "c", "d", "e"};
    assert_ok(create_random_model(*state, networks[0], window, &model));
    const mgpt_generate_options options = {.length = window, .stops = stops, .stop_count = COUNT_OF(stops)};
    assert_ok(mgpt_generate(model, &options, &text));
    assert_int_equal(text->ending, MGPT_ENDED_BY_STOP);
    mgpt_free(text);
    mgpt_language_model_destroy(model);
}

static void any_allocation_may_fail(void **state) {
    (void)state;
    assert_true(fail_each_allocation(NULL, generate_and_score, &(mgpt_description){.kind = MGPT_GPT}) > 20);
    assert_true(fail_each_allocation(NULL, generate_and_score, &(mgpt_description){.kind = MGPT_MLP, .lines = true}) >
                20);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(cached_and_uncached_logits_agree),
        cmocka_unit_test(the_window_slides_for_any_prompt_and_length),
        cmocka_unit_test(a_text_is_the_same_whatever_shares_its_batch),
        cmocka_unit_test(long_prompts_and_texts_take_several_passes),
        cmocka_unit_test(a_context_may_be_longer_than_a_stream),
        cmocka_unit_test(any_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, create_context, destroy_context);
}
