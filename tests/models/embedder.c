/* Embeddings from tiny models with random weights. embed.py compares MiniLM's with those of transformers. */
#include "support/allocator.h"
#include "support/support.h"

#include <math.h>

enum { WIDTH = 8, CONTEXT = 600 };

static mgpt_status make_model(mgpt_context *context, mgpt_architecture family, mgpt_language_model **model) {
    const mgpt_description description = {
        .gpt = {
            .architecture = family, .vocabulary = 256, .context = CONTEXT, .width = WIDTH, .blocks = 1, .heads = 2}};
    mgpt_model *network = NULL;
    mgpt_tokenizer *tokenizer = NULL;
    mgpt_status status = mgpt_gpt_create(context, &description.gpt, NULL, &network);
    if (status == MGPT_OK)
        status =
            mgpt_tokenizer_create(context, &(mgpt_tokenizer_options){.kind = MGPT_TOKENIZER_BYTE}, "", 0, &tokenizer);
    if (status == MGPT_OK) status = mgpt_language_model_create(&description, network, tokenizer, model);
    if (status != MGPT_OK) {
        mgpt_model_destroy(network);
        mgpt_tokenizer_destroy(tokenizer);
    }
    return status;
}

typedef struct fixture {
    mgpt_context *context;
    mgpt_language_model *model;
    mgpt_embedder *embedder;
} fixture;

static fixture start_in(mgpt_precision precision, mgpt_architecture family, const mgpt_embedder_options *options) {
    fixture self = {0};
    assert_ok(mgpt_context_create(&(mgpt_context_options){.threads = 3, .precision = precision}, &self.context));
    assert_ok(make_model(self.context, family, &self.model));
    assert_ok(mgpt_embedder_create(self.model, options, &self.embedder));
    return self;
}

static fixture start(mgpt_architecture family, const mgpt_embedder_options *options) {
    return start_in(MGPT_PRECISION_F32, family, options);
}

static void finish(fixture self) {
    mgpt_embedder_destroy(self.embedder);
    mgpt_language_model_destroy(self.model);
    mgpt_context_destroy(self.context);
}

static void a_vector_is_the_pooled_hidden_states_scaled_to_length_1(void **state) {
    (void)state;
    const int32_t ids[] = {'c', 'a', 't'};
    for (mgpt_pooling pooling = 0; pooling <= MGPT_POOL_FIRST; pooling++) {
        const fixture self = start(MGPT_BERT, &(mgpt_embedder_options){.pooling = pooling});
        float states[3][WIDTH], vector[WIDTH];
        mgpt_run *run = NULL;
        assert_ok(
            mgpt_run_create(mgpt_language_model_get_info(self.model).network, &(mgpt_run_options){.length = 3}, &run));
        assert_ok(mgpt_predict(run, &(mgpt_batch){.inputs = ids, .sequences = 1, .length = 3}, states));
        mgpt_run_destroy(run);
        double expected[WIDTH], squares = 0;
        for (size_t i = 0; i < WIDTH; i++) {
            const double sum = (double)states[0][i] + states[1][i] + states[2][i];
            expected[i] = pooling ? states[pooling == MGPT_POOL_LAST ? 2 : 0][i] : sum;
            squares += expected[i] * expected[i];
        }
        assert_ok(mgpt_embed(self.embedder, (const char *[]){"cat"}, 1, vector));
        for (size_t i = 0; i < WIDTH; i++) assert_near(vector[i], expected[i] / sqrt(squares), 1e-5);
        finish(self);
    }
}

/* The texts fill several batches for each thread, and include an empty one and one that is a batch by itself. */
static void a_vector_does_not_depend_on_the_other_texts(void **state) {
    (void)state;
    enum { COUNT = 150, LONG = 550 };
    static char letters[LONG + 1];
    static float together[COUNT][WIDTH];
    const char *texts[COUNT] = {"", letters};
    uint64_t random = 1;
    for (size_t i = 0; i < LONG; i++) letters[i] = (char)('a' + test_below(&random, 26));
    for (size_t i = 2; i < COUNT; i++) texts[i] = letters + LONG - 1 - test_below(&random, 50);
    const mgpt_architecture families[] = {MGPT_BERT, MGPT_LLAMA};
    for (size_t f = 0; f < COUNT_OF(families); f++) {
        const fixture self = start(families[f], NULL);
        assert_ok(mgpt_embed(self.embedder, texts, COUNT, together[0]));
        for (size_t t = 0; t < COUNT; t++) {
            float alone[WIDTH];
            assert_ok(mgpt_embed(self.embedder, &texts[t], 1, alone));
            for (size_t i = 0; i < WIDTH; i++) assert_near(together[t][i], alone[i], 1e-5);
        }
        assert_ok(mgpt_embed(self.embedder, NULL, 0, NULL));
        finish(self);
    }
}

static void a_long_text_is_cut_and_counted(void **state) {
    (void)state;
    const fixture self = start(MGPT_BERT, &(mgpt_embedder_options){.max_tokens = 4});
    float vectors[2][WIDTH];
    assert_ok(mgpt_embed(self.embedder, (const char *[]){"cats", "catsup"}, 2, vectors[0]));
    for (size_t i = 0; i < WIDTH; i++) assert_near(vectors[0][i], vectors[1][i], 1e-6);
    assert_int_equal(mgpt_embedder_get_info(self.embedder).cut_texts, 1);

    mgpt_embedder *other = NULL;
    assert_fails(mgpt_embedder_create(self.model, &(mgpt_embedder_options){.max_tokens = CONTEXT + 1}, &other),
                 MGPT_ERROR_ARGUMENT, "only 600");
    assert_fails(mgpt_embed(self.embedder, (const char *[]){"cats", NULL}, 2, vectors[0]), MGPT_ERROR_ARGUMENT,
                 "text 2");
    finish(self);
}

static void bfloat16_changes_a_vector_little_and_the_model_not_at_all(void **state) {
    (void)state;
    float vectors[2][WIDTH];
    for (size_t i = 0; i < 2; i++) {
        const fixture self = start_in(i ? MGPT_PRECISION_BF16 : MGPT_PRECISION_F32, MGPT_LLAMA, NULL);
        assert_ok(mgpt_embed(self.embedder, (const char *[]){"a cat"}, 1, vectors[i]));
        const mgpt_model *network = mgpt_language_model_get_info(self.model).network;
        const mgpt_parameter qkv = mgpt_model_find(network, "block0.attention.qkv.weight");
        assert_int_equal(mgpt_model_parameter(network, qkv).weight.dtype, MGPT_F32);
        finish(self);
    }
    assert_memory_not_equal(vectors[0], vectors[1], sizeof vectors[0]);
    for (size_t i = 0; i < WIDTH; i++) assert_near(vectors[1][i], vectors[0][i], 0.01);
}

static mgpt_status embed_two(mgpt_context *context, void *user) {
    (void)user;
    mgpt_language_model *model = NULL;
    mgpt_embedder *embedder = NULL;
    float vectors[2 * WIDTH];
    mgpt_status status = make_model(context, MGPT_BERT, &model);
    if (status == MGPT_OK) status = mgpt_embedder_create(model, NULL, &embedder);
    if (status == MGPT_OK) status = mgpt_embed(embedder, (const char *[]){"one", ""}, 2, vectors);
    mgpt_embedder_destroy(embedder);
    mgpt_language_model_destroy(model);
    return status;
}

static void any_allocation_may_fail(void **state) {
    (void)state;
    assert_true(fail_each_allocation(NULL, embed_two, NULL) > 20);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_vector_is_the_pooled_hidden_states_scaled_to_length_1),
        cmocka_unit_test(a_vector_does_not_depend_on_the_other_texts),
        cmocka_unit_test(a_long_text_is_cut_and_counted),
        cmocka_unit_test(bfloat16_changes_a_vector_little_and_the_model_not_at_all),
        cmocka_unit_test(any_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
