/* Jansson allocates for itself, so its failures need a test of their own. */
#include "formats/models.h"

#include <errno.h>
#include <jansson.h>
#include <stdlib.h>

static size_t calls, failing_call, live;

static void *allocate(size_t size) {
    if (++calls == failing_call) {
        errno = ENOMEM;
        return NULL;
    }
    live++;
    return malloc(size);
}

static void release(void *memory) {
    live -= memory != NULL;
    free(memory);
}

static void a_save_is_whole_or_is_refused(void **state) {
    mgpt_model *model = NULL;
    mgpt_trainer *trainer = NULL;
    assert_ok(make_model(*state, 2, 1, &model));
    assert_ok(mgpt_model_freeze(model, "hidden", true));
    assert_ok(make_trainer(model, &(mgpt_optimizer_options){.type = mgpt_sgd()}, &trainer));
    calls = failing_call = 0;
    assert_ok(save_checkpoint(model, NULL, trainer, "expected"));
    const size_t total = calls;
    assert_true(total > 100);
    for (failing_call = 1; failing_call <= total; failing_call++) {
        calls = 0;
        const mgpt_status status = save_checkpoint(model, NULL, trainer, "actual");
        if (status == MGPT_OK ? !same_contents("actual", "expected") : status != MGPT_ERROR_MEMORY)
            fail_test("with allocation %zu failing: status %d, \"%s\"", failing_call, status, mgpt_last_error());
        assert_int_equal(live, 0);
    }
    mgpt_trainer_destroy(trainer);
    mgpt_model_destroy(model);
}

static void a_load_is_whole_or_is_refused(void **state) {
    mgpt_model *expected = NULL;
    failing_call = 0;
    save_model(*state, 2);
    calls = 0;
    assert_ok(mgpt_model_load(*state, "model.safetensors", NULL, &expected));
    const size_t total = calls, held = live;
    size_t named = 0;
    assert_true(total > 100);
    for (failing_call = 1; failing_call <= total; failing_call++) {
        mgpt_model *model = NULL;
        calls = 0;
        const mgpt_status status = mgpt_model_load(*state, "model.safetensors", NULL, &model);
        assert_true(status != MGPT_OK || same_weights(model, expected));
        named += status == MGPT_ERROR_MEMORY;
        mgpt_model_destroy(model);
        assert_int_equal(live, held);
    }
    /* Jansson drops a character when its token buffer cannot grow, so those few failures look like damage. */
    assert_true(named >= total * 9 / 10);
    mgpt_model_destroy(expected);
}

int main(void) {
    json_set_alloc_funcs(allocate, release);
    const struct CMUnitTest tests[] = {scratch_test(a_save_is_whole_or_is_refused),
                                       scratch_test(a_load_is_whole_or_is_refused)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
