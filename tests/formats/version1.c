/* Files that release 0.1.0 wrote, from version1/text.txt, still open whole. Each expected number is what that release
 * gave for the file. The two checkpoints were stopped after step 25, and had their best weights at step 20. */
#include "formats/scratch.h"

#define FOLDER SOURCE_DIR "/version1/"

enum { VOCABULARY = 17, LENGTH = 3, CHECKED_LOGITS = 4 };

static void assert_logits(const mgpt_language_model *model, const float expected[CHECKED_LOGITS], double tolerance) {
    const int32_t ids[LENGTH] = {1, 4, 2};
    float logits[LENGTH][VOCABULARY];
    const mgpt_language_model_info info = mgpt_language_model_get_info(model);
    assert_int_equal(info.vocabulary, VOCABULARY);
    mgpt_run *run = NULL;
    assert_ok(mgpt_run_create(info.network, &(mgpt_run_options){.length = LENGTH}, &run));
    assert_ok(mgpt_predict(run, &(mgpt_batch){.inputs = ids, .sequences = 1, .length = LENGTH}, logits));
    for (size_t i = 0; i < CHECKED_LOGITS; i++) assert_near(logits[LENGTH - 1][i], expected[i], tolerance);
    mgpt_run_destroy(run);
}

static void assert_training_state(mgpt_context *context, const char *path, const mgpt_optimizer_type *type) {
    mgpt_file *file = NULL;
    mgpt_model *network = NULL;
    mgpt_trainer *trainer = NULL;
    mgpt_trainer_options options = {.loss = MGPT_CROSS_ENTROPY, .length = LENGTH};
    assert_ok(mgpt_file_open(context, path, NULL, &file));
    assert_ok(mgpt_file_get_optimizer_options(file, &options.optimizer));
    assert_ptr_equal(options.optimizer.type, type);
    assert_ok(mgpt_file_load_model(file, &network));
    assert_ok(mgpt_trainer_create(network, &options, &trainer));
    assert_ok(mgpt_file_restore_training(file, network, mgpt_trainer_optimizer(trainer)));
    assert_int_equal(mgpt_optimizer_steps(mgpt_trainer_optimizer(trainer)), 25);
    mgpt_trainer_destroy(trainer);
    mgpt_model_destroy(network);
    mgpt_file_destroy(file);
}

static void a_checkpoint_has_its_best_weights_and_its_training_state(void **state) {
    mgpt_language_model *model = NULL;
    assert_ok(mgpt_language_model_load(*state, FOLDER "checkpoint.safetensors", NULL, &model));
    const mgpt_language_model_info info = mgpt_language_model_get_info(model);
    assert_int_equal(info.description.gpt.architecture, MGPT_MODERN);
    assert_int_equal(info.steps, 20);
    assert_near(info.val_loss, 2.06008469, 1e-8);
    assert_logits(model, (const float[]){-0.361270F, 0.156108F, -0.199525F, -0.407202F}, 1e-5);
    mgpt_language_model_destroy(model);
    assert_training_state(*state, FOLDER "checkpoint.safetensors", mgpt_muon());
}

static void a_lora_checkpoint_has_its_adapters_and_its_frozen_base(void **state) {
    const float expected[] = {-0.215657F, 0.916101F, 0.062900F, -1.396308F};
    mgpt_language_model *model = NULL;
    assert_ok(mgpt_language_model_load(*state, FOLDER "lora.safetensors", NULL, &model));
    const mgpt_language_model_info info = mgpt_language_model_get_info(model);
    assert_int_equal(info.description.gpt.architecture, MGPT_GPT2);
    assert_true(info.description.gpt.lora.rank == 2 && info.description.gpt.lora.scale == 2);
    assert_int_equal(mgpt_model_get_info(info.network).trainable_weights, 256);
    assert_logits(model, expected, 1e-5);
    /* Merging builds the network again from its description. */
    assert_ok(mgpt_language_model_merge_lora(model));
    assert_logits(model, expected, 1e-5);
    mgpt_language_model_destroy(model);
    assert_training_state(*state, FOLDER "lora.safetensors", mgpt_adam());
}

static void an_8_bit_file_stays_in_8_bits(void **state) {
    mgpt_language_model *model = NULL;
    assert_ok(mgpt_language_model_load(*state, FOLDER "q8.safetensors", NULL, &model));
    const mgpt_language_model_info info = mgpt_language_model_get_info(model);
    assert_int_equal(info.description.gpt.architecture, MGPT_LLAMA);
    const mgpt_parameter qkv = mgpt_model_find(info.network, "block0.attention.qkv.weight");
    assert_int_equal(mgpt_model_parameter(info.network, qkv).weight.dtype, MGPT_Q8_0);
    /* Products with 8-bit weights may round their other operand to 8 bits too. */
    assert_logits(model, (const float[]){0.590349F, 2.296081F, -0.027359F, -2.016125F}, 0.03);
    mgpt_language_model_destroy(model);
}

/* Its prompts must not be healed, though that release had no such flag. */
static void a_checkpoint_of_pairs_is_known_as_one(void **state) {
    const char *const paths[] = {FOLDER "lines.safetensors", FOLDER "pairs.safetensors"};
    for (size_t pairs = 0; pairs < COUNT_OF(paths); pairs++) {
        mgpt_language_model *model = NULL;
        assert_ok(mgpt_language_model_load(*state, paths[pairs], NULL, &model));
        assert_int_equal(mgpt_language_model_get_info(model).description.pairs, pairs);
        mgpt_language_model_destroy(model);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(a_checkpoint_has_its_best_weights_and_its_training_state),
        scratch_test(a_lora_checkpoint_has_its_adapters_and_its_frozen_base),
        scratch_test(a_checkpoint_of_pairs_is_known_as_one),
        scratch_test(an_8_bit_file_stays_in_8_bits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
