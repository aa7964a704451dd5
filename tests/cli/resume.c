/* Runs that are stopped or killed, and then resumed. */
#define _GNU_SOURCE /* F_SETPIPE_SZ */
#include "shell.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

#define RUN "minigpt train --data story.txt " TINY " --dropout 0.1 --steps 150 --eval-every 1 "
#define RESUME "minigpt train --data story.txt --out broken --resume"

/* The run writes a line at each step to a pipe that holds about 70 of them, so however the two processes are
 * scheduled, the signal comes between steps 20 and 100. */
static outcome signal_midway(int signal, const char *flags) {
    succeeds("rm -f broken progress; mkfifo progress");
    const int reader = open("progress", O_RDONLY | O_NONBLOCK);
    if (fcntl(reader, F_SETPIPE_SZ, 4096) != 4096) fail_test("cannot make a pipe of 4,096 bytes");
    const pid_t process = shell_start("exec " RUN "--out broken %s 2> progress", flags);
    poll(&(struct pollfd){.fd = reader, .events = POLLIN}, 1, -1);
    fcntl(reader, F_SETFL, 0);
    char byte = 0;
    for (int lines = 0; read(reader, &byte, 1) == 1;) {
        if (byte == '\n' && ++lines == 26) kill(process, signal);
    }
    close(reader);
    return shell_finish(process);
}

static void ctrl_c_saves_and_the_resumed_run_ends_with_the_same_bits(void **state) {
    (void)state;
    const outcome stopped = signal_midway(SIGINT, "--json");
    assert_int_equal(stopped.status, 130);
    assert_contains(stopped.out, "\"stopped\": true");
    assert_near(number_at(json_from(RESUME " --json"), "steps"), 150, 0);
    succeeds("cmp unbroken broken");
}

static void sigterm_saves_too_and_the_first_flags_may_be_repeated(void **state) {
    (void)state;
    assert_int_equal(signal_midway(SIGTERM, "").status, 143);
    assert_contains(succeeds(RUN "--out broken --resume").err, "resume  after step ");
    succeeds("cmp unbroken broken");
}

static void a_run_killed_between_saves_ends_with_the_same_bits(void **state) {
    (void)state;
    assert_int_equal(signal_midway(SIGKILL, "--save-every 7").status, 128 + SIGKILL);
    succeeds(RESUME " && cmp unbroken broken");
}

static void a_run_on_two_threads_resumes_to_the_same_bits(void **state) {
    (void)state;
    succeeds(RUN "--out two --threads 2 --arch gpt2");
    assert_int_equal(signal_midway(SIGINT, "--threads 2 --arch gpt2").status, 130);
    succeeds(RESUME " --threads 2 && cmp two broken");
}

static void a_hundred_kills_while_saving_never_leave_a_file_that_does_not_load(void **state) {
    (void)state;
    mgpt_context *context = NULL;
    assert_ok(mgpt_context_create(&(mgpt_context_options){.threads = 1}, &context));
    uint64_t random = 7;
    for (int round = 0; round < 100; round++) {
        unlink("victim");
        /* One example for each save of 700 kB: the run does little else than save. */
        const pid_t process = shell_start("exec minigpt train --data story.txt --out victim --model mlp --batch 1 "
                                          "--hidden 256 --steps 1000000 --save-every 1 --eval-every 0 --threads 1");
        wait_for("victim", "");
        nanosleep(&(struct timespec){.tv_nsec = (long)(4e6 * (1 + test_uniform(&random)))}, NULL);
        kill(process, SIGKILL);
        assert_int_equal(shell_finish(process).status, 128 + SIGKILL);
        mgpt_language_model *model = NULL;
        assert_ok(mgpt_language_model_load(context, "victim", NULL, &model));
        mgpt_language_model_destroy(model);
    }
    mgpt_context_destroy(context);
}

static void a_run_outlives_the_reader_of_its_progress(void **state) {
    (void)state;
    succeeds(RUN "--out piped 2>&1 > /dev/null | true; cmp unbroken piped");
}

static void a_save_that_fails_leaves_the_earlier_file(void **state) {
    (void)state;
    succeeds("cp unbroken broken");
    refuses(1, "broken", "trap '' XFSZ; ulimit -f 40; exec " RESUME " --steps 151");
    succeeds("cmp unbroken broken");
}

static void a_finished_run_can_be_made_longer(void **state) {
    (void)state;
    succeeds("cp unbroken broken && " RESUME " && cmp unbroken broken");
    assert_near(number_at(json_from(RESUME " --steps 160 --json"), "steps"), 160, 0);
}

static void resume_refuses_what_would_be_another_run(void **state) {
    (void)state;
    succeeds("cp unbroken broken && tail -n +2 story.txt > other.txt");
    refuses(2, "text", "minigpt train --data other.txt --out broken --resume");
    refuses(2, "32", RESUME " --embed 64");
    refuses(2, "1234", RESUME " --seed 0");
    succeeds("cmp unbroken broken && minigpt export unbroken --format minigpt --out shipped");
    refuses(2, "holds no run", "minigpt train --data story.txt --out shipped --resume");
    refuses(1, "no run to resume", "minigpt train --data story.txt --out absent --resume");
}

static int train_models(void **state) {
    if (shell_open(state) != 0) return -1;
    succeeds(RUN "--out unbroken");
    return 0;
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ctrl_c_saves_and_the_resumed_run_ends_with_the_same_bits),
        cmocka_unit_test(sigterm_saves_too_and_the_first_flags_may_be_repeated),
        cmocka_unit_test(a_run_killed_between_saves_ends_with_the_same_bits),
        cmocka_unit_test(a_run_on_two_threads_resumes_to_the_same_bits),
        cmocka_unit_test(a_hundred_kills_while_saving_never_leave_a_file_that_does_not_load),
        cmocka_unit_test(a_run_outlives_the_reader_of_its_progress),
        cmocka_unit_test(a_save_that_fails_leaves_the_earlier_file),
        cmocka_unit_test(a_finished_run_can_be_made_longer),
        cmocka_unit_test(resume_refuses_what_would_be_another_run),
    };
    return cmocka_run_group_tests(tests, train_models, shell_close);
}
