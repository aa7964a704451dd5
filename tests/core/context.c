/* Messages, memory and threads. */
#include "support/allocator.h"
#include "support/networks.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

static void the_version_is_that_of_the_headers(void **state) {
    (void)state;
    assert_string_equal(mgpt_version(), MGPT_VERSION);
}

static void a_message_can_quote_the_last_one(void **state) {
    (void)state;
    mgpt_set_error("width is %d", 3);
    mgpt_set_error("in block0: %s", mgpt_last_error());
    assert_string_equal(mgpt_last_error(), "in block0: width is 3");
}

static void a_long_message_is_cut_between_characters(void **state) {
    (void)state;
    char euros[3 * MGPT_MESSAGE_SIZE + 1] = "";
    for (size_t i = 0; i < MGPT_MESSAGE_SIZE; i++) memcpy(euros + 3 * i, "€", sizeof "€");
    for (int padding = 0; padding < 3; padding++) {
        mgpt_set_error("%*s%s", padding, "", euros);
        const size_t length = strlen(mgpt_last_error());
        assert_in_range(length, MGPT_MESSAGE_SIZE - 8, MGPT_MESSAGE_SIZE - 1);
        assert_int_equal((length - padding) % 3, 0);
    }
}

static void *set_another_message(void *unused) {
    mgpt_set_error("%s", "theirs");
    return unused;
}

static void each_thread_has_its_own_message(void **state) {
    (void)state;
    skip_without_threads();
    pthread_t thread;
    mgpt_set_error("%s", "ours");
    assert_int_equal(pthread_create(&thread, NULL, set_another_message, NULL), 0);
    pthread_join(thread, NULL);
    assert_string_equal(mgpt_last_error(), "ours");
}

static mgpt_context_info info_of(const mgpt_context *context) {
    mgpt_context_info info;
    mgpt_context_get_info(context, &info);
    return info;
}

static void the_default_context_is_the_cpu(void **state) {
    (void)state;
    mgpt_context *context = NULL;
    assert_ok(mgpt_context_create(NULL, &context));
    assert_string_equal(info_of(context).device, "cpu");
    assert_in_range(info_of(context).threads, 1, 1024);
    assert_true(info_of(context).memory_limit > 1 << 20);
    mgpt_context_destroy(context);
}

static void bad_options_are_refused_by_name(void **state) {
    (void)state;
    mgpt_context *context = NULL;
    test_heap heap = {0};
    mgpt_context_options half_an_allocator = {.allocator = test_allocator(&heap)};
    half_an_allocator.allocator.release = NULL;
    assert_fails(mgpt_context_create(&(mgpt_context_options){.threads = 1025}, &context), MGPT_ERROR_ARGUMENT, "1025");
    assert_fails(mgpt_context_create(&(mgpt_context_options){.isa = "mmx"}, &context), MGPT_ERROR_ARGUMENT, "mmx");
    assert_fails(mgpt_context_create(&half_an_allocator, &context), MGPT_ERROR_ARGUMENT, "allocator");
    assert_null(context);
}

static void the_environment_can_force_an_instruction_set(void **state) {
    (void)state;
    mgpt_context *context = NULL;
    setenv("MINIGPT_ISA", "baseline", 1);
    const mgpt_status status = mgpt_context_create(NULL, &context);
    unsetenv("MINIGPT_ISA");
    assert_ok(status);
    assert_non_null(strstr(info_of(context).description, "baseline"));
    mgpt_context_destroy(context);
}

static void memory_is_zeroed_aligned_and_counted(void **state) {
    (void)state;
    test_heap heap = {0};
    mgpt_context *context = NULL;
    assert_ok(mgpt_context_create(&(mgpt_context_options){.threads = 1, .allocator = test_allocator(&heap)}, &context));
    const size_t before = info_of(context).memory_used;

    unsigned char *bytes = mgpt_allocate(context, 100, 10);
    assert_int_equal((uintptr_t)bytes % 64, 0);
    for (size_t i = 0; i < 1000; i++) assert_int_equal(bytes[i], 0);
    memset(bytes, 7, 1000);
    bytes = mgpt_reallocate(context, bytes, 10, 1);
    bytes = mgpt_reallocate(context, bytes, 5000, 1);
    for (size_t i = 0; i < 5000; i++) assert_int_equal(bytes[i], i < 10 ? 7 : 0);
    assert_in_range(info_of(context).memory_used - before, 5000, 5200);

    heap.failing_call = heap.calls + 1;
    assert_null(mgpt_reallocate(context, bytes, 9000, 1));
    assert_int_equal(bytes[9], 7);

    mgpt_free(bytes);
    assert_int_equal(info_of(context).memory_used, before);
    assert_true(info_of(context).memory_peak >= before + 5000);
    mgpt_context_destroy(context);
    assert_int_equal(heap.live_bytes, 0);
}

static void the_limit_holds_before_the_allocator_is_asked(void **state) {
    (void)state;
    test_heap heap = {0};
    const mgpt_context_options options = {.threads = 1, .memory_limit = 3000000, .allocator = test_allocator(&heap)};
    mgpt_context *context = NULL;
    assert_ok(mgpt_context_create(&options, &context));
    void *first = mgpt_allocate(context, 1600000, 1);
    assert_non_null(first);

    const size_t calls = heap.calls;
    assert_null(mgpt_allocate(context, 1600000, 1));
    assert_null(mgpt_allocate(context, SIZE_MAX / 2 + 2, 2));
    assert_null(mgpt_allocate(context, SIZE_MAX - 3, 1));
    assert_fails(mgpt_check_memory(context, 1600000, "the model"), MGPT_ERROR_MEMORY, "the model");
    assert_fails(mgpt_check_memory(context, SIZE_MAX, "the model"), MGPT_ERROR_MEMORY, "the model");
    assert_int_equal(heap.calls, calls);

    mgpt_free(first);
    assert_ok(mgpt_check_memory(context, 1600000, "the model"));
    mgpt_context_destroy(context);
}

static void making_a_context_survives_each_failed_allocation(void **state) {
    (void)state;
    mgpt_status status = MGPT_ERROR_MEMORY;
    for (size_t call = 1; status == MGPT_ERROR_MEMORY; call++) {
        test_heap heap = {.failing_call = call};
        mgpt_context *context = NULL;
        status =
            mgpt_context_create(&(mgpt_context_options){.threads = 3, .allocator = test_allocator(&heap)}, &context);
        assert_true(call > 1 || status == MGPT_ERROR_MEMORY);
        mgpt_context_destroy(context);
        assert_int_equal(heap.live_bytes, 0);
    }
    assert_ok(status);
}

enum { TASKS = 37 };

typedef struct tally {
    mgpt_context *context;
    int calls[TASKS];
    struct tally *inner; /* One for each task to run in its turn, or NULL. */
} tally;

static mgpt_status count_call(void *user, size_t index) {
    tally *counts = user;
    counts->calls[index]++;
    return counts->inner ? mgpt_parallel(counts->context, TASKS, count_call, &counts->inner[index]) : MGPT_OK;
}

static void every_task_runs_once_even_inside_another(void **state) {
    (void)state;
    for (size_t threads = 1; threads <= 5; threads += 2) {
        tally inner[TASKS] = {{0}}, outer = {.context = new_context(threads), .inner = inner};
        assert_ok(mgpt_parallel(outer.context, 0, count_call, NULL));
        for (size_t count = 1; count <= TASKS; count++)
            assert_ok(mgpt_parallel(outer.context, count, count_call, &outer));
        for (size_t i = 0; i < TASKS; i++) {
            assert_int_equal(outer.calls[i], TASKS - i);
            for (size_t j = 0; j < TASKS; j++) assert_int_equal(inner[i].calls[j], TASKS - i);
        }
        mgpt_context_destroy(outer.context);
    }
}

static mgpt_status meet_and_fail(void *user, size_t index) {
    atomic_int *arrived = user;
    for (++*arrived; *arrived < 3;) sched_yield();
    return index == 2 ? MGPT_FAIL(MGPT_ERROR_IO, "task %zu failed", index) : MGPT_OK;
}

/* The tasks meet only if all three run at once. */
static void tasks_run_side_by_side_and_hand_back_a_failure(void **state) {
    (void)state;
#ifdef MINIGPT_NO_THREADS
    print_message("skipped: this build starts no threads\n");
    skip();
#endif
    atomic_int arrived = 0;
    mgpt_context *context = new_context(3);
    assert_fails(mgpt_parallel(context, 3, meet_and_fail, &arrived), MGPT_ERROR_IO, "task 2 failed");
    tally counts = {0};
    assert_ok(mgpt_parallel(context, TASKS, count_call, &counts));
    mgpt_context_destroy(context);
}

static void every_destroy_accepts_null(void **state) {
    (void)state;
    mgpt_set_error("%s", "untouched");
    mgpt_free(NULL), mgpt_context_destroy(NULL), mgpt_buffer_destroy(NULL), mgpt_queue_destroy(NULL);
    mgpt_sequence_destroy(NULL), mgpt_model_destroy(NULL), mgpt_run_destroy(NULL), mgpt_stream_destroy(NULL);
    mgpt_optimizer_destroy(NULL), mgpt_trainer_destroy(NULL), mgpt_snapshot_destroy(NULL);
    assert_string_equal(mgpt_last_error(), "untouched");
}

static void a_message_is_one_line_of_printable_utf8(void **state) {
    (void)state;
    mgpt_set_error("the cell is \"%s\"", "é\x1B[2J\r\n\t\x7F\xC2\x9B\xE9!");
    mgpt_set_error("line 2: %s", mgpt_last_error());
    assert_string_equal(mgpt_last_error(), "line 2: the cell is \"é\\x1B[2J\\r\\n\\t\\x7F\\xC2\\x9B\\xE9!\"");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_version_is_that_of_the_headers),
        cmocka_unit_test(a_message_can_quote_the_last_one),
        cmocka_unit_test(a_long_message_is_cut_between_characters),
        cmocka_unit_test(each_thread_has_its_own_message),
        cmocka_unit_test(the_default_context_is_the_cpu),
        cmocka_unit_test(bad_options_are_refused_by_name),
        cmocka_unit_test(the_environment_can_force_an_instruction_set),
        cmocka_unit_test(memory_is_zeroed_aligned_and_counted),
        cmocka_unit_test(the_limit_holds_before_the_allocator_is_asked),
        cmocka_unit_test(making_a_context_survives_each_failed_allocation),
        cmocka_unit_test(every_task_runs_once_even_inside_another),
        cmocka_unit_test(tasks_run_side_by_side_and_hand_back_a_failure),
        cmocka_unit_test(every_destroy_accepts_null),
        cmocka_unit_test(a_message_is_one_line_of_printable_utf8),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
