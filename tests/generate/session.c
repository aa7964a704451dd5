/* Sessions: whatever is done to one, it predicts as one pass over its window would, and computes no token twice. */
#include "formats/scratch.h"
#include "models.h"
#include "support/allocator.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { LOGITS = 257, LONGEST = 1200 };

static mgpt_language_model *byte_gpt(mgpt_context *context, size_t window, uint64_t seed) {
    return random_gpt(context, byte_tokenizer(context, true), window, seed);
}

static mgpt_session *session_with(const mgpt_language_model *model, const char *text) {
    mgpt_session *session;
    assert_ok(mgpt_session_create(model, NULL, &session));
    if (text) assert_ok(mgpt_session_add_text(session, text, strlen(text), false));
    return session;
}

static uint64_t computed(const mgpt_session *session) { return mgpt_session_get_info(session).computed_tokens; }

/* Compares the session's logits with those of a pass that has no cache, over the window that the session reports. */
static void check_logits(mgpt_session *session) {
    const float *logits;
    assert_ok(mgpt_session_logits(session, &logits));
    const mgpt_session_info info = mgpt_session_get_info(session);
    const size_t length = info.tokens - info.dropped_tokens, room = info.context - info.pinned_tokens;
    assert_true(length <= info.context);
    if (info.dropped_tokens > 0) assert_true(length - info.pinned_tokens >= (room + 1) / 2);

    int32_t window[LONGEST];
    for (size_t i = 0; i < length; i++) window[i] = info.ids[i < info.pinned_tokens ? i : i + info.dropped_tokens];
    mgpt_run *run;
    float expected[LOGITS];
    const mgpt_run_options options = {.length = length, .last_only = true};
    assert_ok(mgpt_run_create(mgpt_language_model_get_info(info.model).network, &options, &run));
    assert_ok(mgpt_predict(run, &(mgpt_batch){.inputs = window, .sequences = 1, .length = length}, expected));
    for (size_t id = 0; id < LOGITS; id++) assert_near(logits[id], expected[id], 1e-4);
    mgpt_run_destroy(run);
}

static void change_at_random(mgpt_session *session, mgpt_session *other, uint64_t *seed) {
    const mgpt_session_info info = mgpt_session_get_info(session);
    const size_t place = 1 + test_below(seed, info.tokens), count = 1 + test_below(seed, test_below(seed, 4) ? 3 : 20);
    int32_t ids[20];
    for (size_t i = 0; i < count; i++) ids[i] = (int32_t)test_below(seed, LOGITS);
    double log_probability;
    switch (info.tokens > 80 ? 0 : test_below(seed, 10)) {
    case 0: assert_ok(mgpt_session_rewind(session, place)); break;
    case 1: assert_ok(mgpt_session_pin(session, place % info.context)); break;
    case 2: assert_ok(mgpt_session_copy(other, session)); break;
    case 3: assert_ok(mgpt_session_score(session, place, &log_probability)); break;
    case 4: assert_ok(mgpt_session_prefill(session, count, NULL)); break;
    case 5: assert_ok(mgpt_session_add_ids(session, info.ids, place)); break;
    case 6: {
        const mgpt_session_info others = mgpt_session_get_info(other);
        assert_ok(mgpt_session_set_ids(session, others.ids, others.tokens));
        break;
    }
    default: assert_ok(mgpt_session_add_ids(session, ids, count));
    }
}

static void check_random_changes(mgpt_context *context, mgpt_gpt_options options) {
    mgpt_language_model *model = random_gpt_like(context, byte_tokenizer(context, true), options, 1);
    mgpt_session *sessions[] = {session_with(model, "one"), session_with(model, "two"), session_with(model, "three")};
    uint64_t seed = 5;
    for (size_t step = 0; step < 800; step++) {
        mgpt_session *session = sessions[test_below(&seed, 3)];
        change_at_random(session, sessions[test_below(&seed, 3)], &seed);
        if (test_below(&seed, 4) == 0) assert_ok(mgpt_sessions_predict(sessions, 3));
        if (test_below(&seed, 2) == 0) check_logits(session);
    }
    for (size_t i = 0; i < 3; i++) mgpt_session_destroy(sessions[i]);
    mgpt_language_model_destroy(model);
}

static void any_series_of_changes_predicts_as_a_fresh_pass_does(void **state) {
    check_random_changes(*state, (mgpt_gpt_options){.architecture = MGPT_GPT2, .context = 13});
    /* Its first block sees only 4 tokens, but must still take a prompt in batches, and rewind past them. */
    check_random_changes(*state,
                         (mgpt_gpt_options){.architecture = MGPT_GEMMA3, .context = 13, .window = 4, .full_every = 2});
}

static void the_cache_grows_with_the_text_and_no_token_is_computed_twice(void **state) {
    mgpt_language_model *model = byte_gpt(*state, 60000, 1);
    mgpt_context_info before, after;
    mgpt_context_get_info(*state, &before);
    mgpt_session *session = session_with(model, NULL);
    for (size_t turn = 1; turn <= 15; turn++) {
        assert_ok(mgpt_session_add_text(session, "forty bytes of text, added at each turn.", 40, false));
        assert_ok(mgpt_session_prefill(session, SIZE_MAX, NULL));
        assert_int_equal(computed(session), 40 * turn);
    }
    mgpt_context_get_info(*state, &after);
    assert_true(after.memory_used - before.memory_used < 4 << 20); /* A cache for the whole context takes 15 MB. */
    check_logits(session);
    assert_ok(mgpt_session_rewind(session, 300));
    check_logits(session);
    assert_int_equal(computed(session), 601);
    mgpt_session_destroy(session);
    mgpt_language_model_destroy(model);
}

static void a_prefill_can_be_spread_over_calls(void **state) {
    mgpt_language_model *model = byte_gpt(*state, 32, 1);
    mgpt_session *session = session_with(model, "ten bytes.");
    for (size_t expected = 6, remaining, call = 0; call < 4; call++, expected -= expected < 4 ? expected : 4) {
        assert_ok(mgpt_session_prefill(session, 4, &remaining));
        assert_int_equal(remaining, expected);
    }
    check_logits(session);
    assert_int_equal(computed(session), 10);
    mgpt_session_destroy(session);
    mgpt_language_model_destroy(model);
}

static void steps_give_the_texts_of_mgpt_generate_from_one_prefill(void **state) {
    enum { COUNT = 35 };
    mgpt_language_model *model = byte_gpt(*state, 64, 1);
    mgpt_generate_options options = {.prompt = "a prompt", .length = 9, .count = COUNT, .seed = 4, .ignore_end = true};
    mgpt_generation *expected;
    assert_ok(mgpt_generate(model, &options, &expected));

    mgpt_session *prompt = session_with(model, options.prompt), *sessions[COUNT];
    assert_ok(mgpt_session_prefill(prompt, SIZE_MAX, NULL));
    options = (mgpt_generate_options){.length = 9, .seed = 4, .ignore_end = true};
    for (size_t i = 0; i < COUNT; i++, options.first_index++) {
        sessions[i] = session_with(model, NULL);
        assert_ok(mgpt_session_copy(prompt, sessions[i]));
        assert_ok(mgpt_session_begin(sessions[i], &options));
    }
    size_t sizes[COUNT] = {0};
    for (size_t step = 1; step <= 10; step++) {
        mgpt_bytes pieces[COUNT];
        assert_ok(mgpt_sessions_step(sessions, COUNT, pieces));
        for (size_t i = 0; i < COUNT; sizes[i] += pieces[i].size, i++) {
            assert_true(memcmp(pieces[i].data, expected[i].text + sizes[i], pieces[i].size) == 0);
            assert_int_equal(mgpt_session_is_writing(sessions[i]), step < 9);
        }
    }
    for (size_t i = 0; i < COUNT; i++) {
        assert_int_equal(sizes[i], expected[i].size);
        assert_memory_equal(mgpt_session_text(sessions[i]).ids, expected[i].ids, 9 * sizeof(int32_t));
        assert_int_equal(computed(sessions[i]), 8);
        mgpt_session_destroy(sessions[i]);
    }
    mgpt_session_destroy(prompt);
    mgpt_free(expected);
    mgpt_language_model_destroy(model);
}

/* The probabilities are 1/2 for 'a', 1/4 for the end, and 1/8 each for 'b' and 'c'. */
static float halves(mgpt_token token) {
    if (token.type == MGPT_TOKEN_SPECIAL) return logf(2);
    return token.bytes[0] == 'a' ? logf(4) : token.bytes[0] == 'b' || token.bytes[0] == 'c' ? 0 : -80;
}

static void choices_get_their_probabilities(void **state) {
    mgpt_language_model *model = unigram_model(*state, byte_tokenizer(*state, true), (mgpt_description){0}, halves);
    mgpt_session *session = session_with(model, NULL);
    mgpt_choice_options options = {.prompt = "ab", .choices = (const char *[]){"b", "aab", "a", "aa"}, .count = 4};
    /* In 32nds: a text starts with "a" 16 times, of which 8 go on to "aa", and 1 of those to "aab". */
    static const double as_starts[] = {4, 1, 16 - 8, 8 - 1}, as_wholes[] = {4, 1, 16, 8};
    for (int whole = 0; whole < 2; whole++, options.whole = true) {
        double probabilities[4];
        size_t best;
        assert_ok(mgpt_session_choose(session, &options, &best, probabilities));
        assert_int_equal(best, 2);
        for (size_t i = 0; i < 4; i++)
            assert_near(probabilities[i], whole ? as_wholes[i] / 29 : as_starts[i] / 20, 1e-6);
        assert_int_equal(mgpt_session_get_info(session).tokens, whole ? 4 : 2);
    }
    mgpt_session_destroy(session);
    mgpt_language_model_destroy(model);
}

static void a_saved_cache_is_used_only_with_the_same_weights(void **state) {
    mgpt_language_model *model = byte_gpt(*state, 20, 1), *retrained = byte_gpt(*state, 20, 2), *foreign;
    mgpt_session *saved = session_with(model, "a text that is longer than its window");
    assert_ok(mgpt_session_pin(saved, 3));
    assert_ok(mgpt_session_save(saved, "session"));
    const mgpt_session_info expected = mgpt_session_get_info(saved);
    for (int same = 0; same < 2; same++) {
        mgpt_session *loaded = session_with(same ? model : retrained, "old");
        assert_ok(mgpt_session_load(loaded, "session"));
        check_logits(loaded);
        const mgpt_session_info info = mgpt_session_get_info(loaded);
        assert_int_equal(info.tokens, expected.tokens);
        assert_memory_equal(info.ids, expected.ids, info.tokens * sizeof(int32_t));
        assert_int_equal(info.pinned_tokens, 3);
        assert_int_equal(info.computed_tokens, same ? 1 : 1 + 20);
        assert_ok(mgpt_session_add_text(loaded, "!", 1, false));
        check_logits(loaded);
        mgpt_session_destroy(loaded);
    }

    assert_ok(create_random_model(*state, (mgpt_description){.kind = MGPT_GPT}, 20, &foreign));
    mgpt_session *other = session_with(foreign, "abc");
    assert_fails(mgpt_session_load(other, "session"), MGPT_ERROR_FORMAT, "another tokenizer");
    assert_ok(mgpt_session_save(other, "session"));
    assert_fails(mgpt_session_load(saved, "session"), MGPT_ERROR_FORMAT, "another tokenizer");
    assert_ok(mgpt_language_model_save(model, "model", NULL));
    assert_fails(mgpt_session_load(saved, "model"), MGPT_ERROR_FORMAT, "not a saved session");
    assert_int_equal(mgpt_session_get_info(saved).tokens, expected.tokens);
    mgpt_session_destroy(other);
    mgpt_session_destroy(saved);
    mgpt_language_model_destroy(foreign);
    mgpt_language_model_destroy(retrained);
    mgpt_language_model_destroy(model);
}

static void a_damaged_file_is_refused(void **state) {
    mgpt_language_model *model = byte_gpt(*state, 20, 1);
    mgpt_session *session = session_with(model, NULL);
    assert_ok(mgpt_session_save(session, "session"));
    mgpt_input *input;
    assert_ok(mgpt_input_open(*state, "session", &input));
    const mgpt_bytes bytes = mgpt_input_bytes(input);
    char *copy = checked_calloc(bytes.size, 1);
    for (size_t at = 0; at < bytes.size; at += 23) {
        memcpy(copy, bytes.data, bytes.size);
        copy[at] ^= 1;
        assert_ok(mgpt_write_file(*state, "damaged", copy, at % 2 ? at : bytes.size));
        assert_fails(mgpt_session_load(session, "damaged"), MGPT_ERROR_FORMAT, "damaged");
    }
    assert_ok(mgpt_session_load(session, "session"));
    free(copy);
    mgpt_input_destroy(input);
    mgpt_session_destroy(session);
    mgpt_language_model_destroy(model);
}

static void wrong_calls_are_refused(void **state) {
    mgpt_language_model *model = byte_gpt(*state, 4, 1), *other = byte_gpt(*state, 4, 1);
    mgpt_session *session = session_with(model, NULL), *stranger = session_with(other, "a");
    size_t best;
    assert_fails(mgpt_session_prefill(session, 1, NULL), MGPT_ERROR_ARGUMENT, "empty");
    assert_fails(mgpt_session_add_ids(session, &(int32_t){LOGITS}, 1), MGPT_ERROR_ARGUMENT, "outside the vocabulary");
    assert_ok(mgpt_session_add_text(session, "abcde", 5, false));
    assert_fails(mgpt_session_rewind(session, 6), MGPT_ERROR_ARGUMENT, "has 5");
    assert_fails(mgpt_session_pin(session, 4), MGPT_ERROR_ARGUMENT, "no room");
    assert_fails(mgpt_session_copy(stranger, session), MGPT_ERROR_ARGUMENT, "same model");
    assert_fails(mgpt_sessions_step((mgpt_session *[]){session, stranger}, 2, NULL), MGPT_ERROR_ARGUMENT, "models");
    assert_fails(mgpt_sessions_predict((mgpt_session *[]){session, session}, 2), MGPT_ERROR_ARGUMENT, "the same");
    assert_fails(mgpt_session_begin(session, &(mgpt_generate_options){.prompt = "x", .count = 2}), MGPT_ERROR_ARGUMENT,
                 "count");
    const mgpt_choice_options twice = {.prompt = "x", .choices = (const char *[]){"a", "a"}, .count = 2};
    assert_fails(mgpt_session_choose(session, &twice, &best, NULL), MGPT_ERROR_ARGUMENT, "the same");
    assert_int_equal(mgpt_session_get_info(session).tokens, 5);
    mgpt_session_destroy(stranger);
    mgpt_session_destroy(session);
    mgpt_language_model_destroy(other);
    mgpt_language_model_destroy(model);
}

static mgpt_status choose_save_and_load(mgpt_context *context, void *user) {
    (void)user;
    mgpt_language_model *model;
    mgpt_session *session = NULL;
    size_t best;
    MGPT_TRY(create_random_model(context, (mgpt_description){.kind = MGPT_GPT}, 8, &model));
    const mgpt_choice_options options = {.prompt = "abc", .choices = (const char *[]){"a", "bc"}, .count = 2};
    mgpt_status status = mgpt_session_create(model, NULL, &session);
    if (status == MGPT_OK) status = mgpt_session_choose(session, &options, &best, NULL);
    if (status == MGPT_OK) status = mgpt_session_save(session, "session");
    if (status == MGPT_OK) status = mgpt_session_load(session, "session");
    mgpt_session_destroy(session);
    mgpt_language_model_destroy(model);
    return status;
}

static void any_allocation_may_fail(void **state) {
    (void)state;
    assert_true(fail_each_allocation(NULL, choose_save_and_load, NULL) > 50);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_series_of_changes_predicts_as_a_fresh_pass_does),
        cmocka_unit_test(the_cache_grows_with_the_text_and_no_token_is_computed_twice),
        cmocka_unit_test(a_prefill_can_be_spread_over_calls),
        cmocka_unit_test(steps_give_the_texts_of_mgpt_generate_from_one_prefill),
        cmocka_unit_test(choices_get_their_probabilities),
        cmocka_unit_test(a_saved_cache_is_used_only_with_the_same_weights),
        cmocka_unit_test(a_damaged_file_is_refused),
        cmocka_unit_test(wrong_calls_are_refused),
        cmocka_unit_test(any_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, scratch_enter, scratch_leave);
}
