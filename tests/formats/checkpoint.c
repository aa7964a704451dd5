/* Training state in a model file. */
#include "formats/models.h"
#include "support/allocator.h"

typedef struct session {
    mgpt_file *file;
    mgpt_model *model;
    mgpt_trainer *trainer;
    mgpt_snapshot *best;
} session;

static void end(session *run) {
    mgpt_snapshot_destroy(run->best);
    mgpt_trainer_destroy(run->trainer);
    mgpt_model_destroy(run->model);
    mgpt_file_destroy(run->file);
    *run = (session){0};
}

/* Takes 2 steps, keeps those weights as the best if asked, takes 2 more, and saves. */
static mgpt_status start(mgpt_context *context, const mgpt_optimizer_options *optimizer, bool keep_best, session *run) {
    MGPT_TRY(make_model(context, 4, 1, &run->model));
    MGPT_TRY(mgpt_model_freeze(run->model, "hidden.bias", true));
    MGPT_TRY(make_trainer(run->model, optimizer, &run->trainer));
    MGPT_TRY(take_steps(run->trainer, 2));
    if (keep_best) MGPT_TRY(mgpt_snapshot_create(run->model, &run->best));
    MGPT_TRY(take_steps(run->trainer, 2));
    return save_checkpoint(run->model, run->best, run->trainer, "run.safetensors");
}

static mgpt_status resume(mgpt_context *context, const mgpt_optimizer_type *own, session *run) {
    mgpt_optimizer_options optimizer = {.type = own};
    MGPT_TRY(mgpt_file_open(context, "run.safetensors", &(mgpt_load_options){.skip_checksum = true}, &run->file));
    MGPT_TRY(mgpt_file_get_optimizer_options(run->file, &optimizer));
    MGPT_TRY(mgpt_file_load_model(run->file, &run->model));
    MGPT_TRY(make_trainer(run->model, &optimizer, &run->trainer));
    MGPT_TRY(mgpt_snapshot_create(run->model, &run->best));
    return mgpt_file_restore_training(run->file, run->model, mgpt_trainer_optimizer(run->trainer));
}

static void a_resumed_run_has_the_bits_of_an_unbroken_one(void **state) {
    const mgpt_optimizer_type *const types[] = {mgpt_adam(), mgpt_sgd(), mgpt_muon()};
    for (size_t i = 0; i < 2 * COUNT_OF(types); i++) {
        const mgpt_optimizer_options optimizer = {
            .type = types[i / 2],
            .learning_rate = 0.03,
            .embedding_rate = 0.02,
            .head_rate = 0.01,
            .vector_rate = 0.04,
            .weight_decay = 0.1,
            .beta1 = 0.7,
            .beta2 = 0.9,
            .epsilon = 1e-3,
            .momentum = 0.6,
            .clip_norm = 0.1,
            .schedule = {6, 10, i % 2 ? MGPT_DECAY_COSINE : MGPT_DECAY_LINEAR, 0.8, 0.2}};
        session unbroken = {0}, resumed = {0};
        assert_ok(start(*state, &optimizer, i % 2, &unbroken));
        assert_ok(resume(*state, NULL, &resumed));
        assert_ok(take_steps(unbroken.trainer, 6));
        assert_ok(take_steps(resumed.trainer, 6));
        assert_true(same_weights(unbroken.model, resumed.model));
        end(&unbroken);
        end(&resumed);
    }
}

static void loading_and_exporting_give_the_best_weights_alone(void **state) {
    session run = {0};
    mgpt_model *loaded = NULL;
    mgpt_optimizer_options optimizer = {0};
    assert_ok(start(*state, &optimizer, true, &run));
    assert_ok(mgpt_file_open(*state, "run.safetensors", NULL, &run.file));
    assert_true(mgpt_file_get_info(run.file).has_training);
    assert_ok(mgpt_file_export(run.file, "run.safetensors", NULL));
    mgpt_file_destroy(run.file);

    assert_ok(mgpt_file_open(*state, "run.safetensors", NULL, &run.file));
    assert_ok(mgpt_file_load_model(run.file, &loaded));
    assert_false(same_weights(run.model, loaded));
    assert_ok(mgpt_snapshot_restore(run.best));
    assert_true(same_weights(run.model, loaded));
    assert_false(mgpt_file_has(run.file, "training.moment0.head.weight"));
    assert_fails(mgpt_file_get_optimizer_options(run.file, &optimizer), MGPT_ERROR_FORMAT, "no training state");

    mgpt_file_writer *writer = NULL;
    assert_ok(mgpt_file_writer_create(run.model, NULL, &writer));
    mgpt_file_put_training(writer, mgpt_trainer_optimizer(run.trainer));
    assert_fails(mgpt_file_save(writer, "small", &(mgpt_save_options){.quantize = true}), MGPT_ERROR_ARGUMENT,
                 "cannot be quantized");
    mgpt_file_writer_destroy(writer);
    mgpt_model_destroy(loaded);
    end(&run);
}

static void an_optimizer_of_the_programs_own_must_be_given(void **state) {
    mgpt_optimizer_type own = *mgpt_sgd();
    own.name = "own";
    session run = {0};
    assert_ok(start(*state, &(mgpt_optimizer_options){.type = &own}, false, &run));
    end(&run);
    assert_fails(resume(*state, NULL, &run), MGPT_ERROR_UNSUPPORTED, "optimizer \"own\"");
    end(&run);
    assert_ok(resume(*state, &own, &run));
    mgpt_optimizer *adam = NULL;
    assert_ok(mgpt_optimizer_create(run.model, NULL, &adam));
    assert_fails(mgpt_file_restore_training(run.file, run.model, adam), MGPT_ERROR_ARGUMENT, "trained with own");
    mgpt_optimizer_destroy(adam);
    end(&run);
}

static void a_refused_restore_changes_nothing(void **state) {
    const char *const edits[][3] = {{"moment1.head.bias", "moment9.head.bias", "moment1.head.bias"},
                                    {"optimizer.steps\":\"4", "optimizer.steps\":\"-4", "optimizer.steps"},
                                    {"beta1\":\"0.", "beta1\":\"0,", "beta1"},
                                    {"\"cosine\"", "\"sudden\"", "\"sudden\" of schedule.decay"}};
    for (size_t i = 0; i < COUNT_OF(edits); i++) {
        session first = {0}, second = {0};
        assert_ok(start(*state, &(mgpt_optimizer_options){.schedule = {.steps = 9, .decay = MGPT_DECAY_COSINE}}, true,
                        &first));
        assert_ok(mgpt_snapshot_restore(first.best));
        replace_in("run.safetensors", edits[i][0], edits[i][1]);
        assert_fails(resume(*state, NULL, &second), i < 3 ? MGPT_ERROR_FORMAT : MGPT_ERROR_UNSUPPORTED, edits[i][2]);
        if (i < 2) {
            assert_true(same_weights(first.model, second.model));
            assert_int_equal(mgpt_optimizer_steps(mgpt_trainer_optimizer(second.trainer)), 0);
        }
        end(&first);
        end(&second);
    }
}

static mgpt_status save_and_resume(mgpt_context *context, void *user) {
    (void)user;
    session first = {0}, second = {0};
    mgpt_status status = start(context, &(mgpt_optimizer_options){0}, true, &first);
    if (status == MGPT_OK) status = resume(context, NULL, &second);
    if (status == MGPT_OK) status = mgpt_file_export(second.file, "model.c", &(mgpt_save_options){.c_array = "model"});
    if (status == MGPT_OK) assert_true(same_weights(first.model, second.model));
    end(&first);
    end(&second);
    return status;
}

static void any_allocation_may_fail(void **state) {
    (void)state;
    assert_true(fail_each_allocation(NULL, save_and_resume, NULL) > 20);
    assert_int_equal(count_files("."), 2);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        scratch_test(a_resumed_run_has_the_bits_of_an_unbroken_one),
        scratch_test(loading_and_exporting_give_the_best_weights_alone),
        scratch_test(an_optimizer_of_the_programs_own_must_be_given),
        scratch_test(a_refused_restore_changes_nothing),
        scratch_test(any_allocation_may_fail),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
