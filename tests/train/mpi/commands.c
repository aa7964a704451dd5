/* minigpt-mpi, as mpiexec starts it. */
#include "cli/shell.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>

#define RANKS(count) MPIEXEC " -n " #count " "
#define MODEL "--embed 32 --heads 2 --blocks 1 --context 16 --batch 8"

static double val_loss(const json_t *result) { return number_at(result, "val_loss"); }

static void two_and_three_ranks_end_where_one_process_does(void **state) {
    (void)state;
    const char *train = "train --data story.txt --out same.safetensors --force --steps 30 --dropout 0.1 --json " TINY;
    const double alone = val_loss(json_from("minigpt %s", train));
    assert_near(val_loss(json_from(RANKS(2) "minigpt-mpi %s", train)), alone, 1e-4);
    assert_near(val_loss(json_from(RANKS(3) "minigpt-mpi %s", train)), alone, 1e-4);
    succeeds("minigpt generate same.safetensors --length 10");
}

static void ranks_with_different_threads_end_where_one_process_does(void **state) {
    (void)state;
    const char *train =
        "train --data story.txt --out uneven.safetensors --force --steps 10 --json --embed 32 --heads 2 "
        "--blocks 1 --context 32 --batch 18 --threads";
    const double alone = val_loss(json_from("minigpt %s 1", train));
    assert_near(val_loss(json_from(RANKS(1) "minigpt-mpi %s 1 : -n 1 minigpt-mpi %s 2", train, train)), alone, 1e-4);
    assert_near(val_loss(json_from(RANKS(2) "minigpt-mpi %s 3 : -n 1 minigpt-mpi %s 1", train, train)), alone, 1e-4);
}

static void one_rank_reports_and_the_cores_are_shared(void **state) {
    (void)state;
    const json_t *cpu = json_array_get(json_object_get(json_from("minigpt devices --json"), "devices"), 0);
    const size_t cores = (size_t)number_at(cpu, "cores");
    char threads[32];
    snprintf(threads, sizeof threads, ", %zu thread", cores > 1 ? cores / 2 : 1);
    const outcome result =
        succeeds(RANKS(2) "minigpt-mpi train --data story.txt --out one.safetensors --steps 2 " MODEL);
    assert_int_equal(count_of(result.out, "validation loss"), 1);
    assert_int_equal(count_of(result.err, threads), 1);
    assert_contains(result.err, "2 ranks");
}

static void a_failure_of_one_rank_ends_the_job(void **state) {
    (void)state;
    succeeds("echo precious > taken.safetensors");
    refuses(1, "taken.safetensors exists",
            RANKS(2) "minigpt-mpi train --data story.txt --out taken.safetensors --steps 2 " TINY);
    assert_contains(succeeds("cat taken.safetensors").out, "precious");
}

static void a_wrong_call_is_told_once(void **state) {
    (void)state;
    const outcome result = shell_finish(shell_start(RANKS(3) "minigpt-mpi train --dta story.txt"));
    assert_int_equal(result.status, 2);
    assert_int_equal(count_of(result.err, "did you mean --data?"), 1);
    assert_int_equal(count_of(result.err, "MPI_ABORT"), 0);
}

static void ranks_with_different_texts_are_refused(void **state) {
    (void)state;
    const char *train = "minigpt-mpi train --out mixed.safetensors --steps 2 " TINY;
    refuses(2, "standard input reaches only the first rank", RANKS(2) "%s --data - < story.txt", train);
    succeeds("sed 's/the/eht/' story.txt > other.txt");
    refuses(2, "the same text", RANKS(1) "%s --data story.txt : -n 1 %s --data other.txt", train, train);
}

/* Starts a long run on two ranks, sends `signal` to the second once there is a checkpoint, and waits for the end. */
static outcome signal_a_rank(int signal, const char *model) {
    const char *train = "minigpt-mpi train --data story.txt --steps 1000000 --eval-every 0 --save-every 5 " TINY;
    succeeds("rm -f pid");
    const pid_t job = shell_start("exec " RANKS(1) "%s --out %s : -n 1 sh -c 'echo $$ > pid; exec %s --out %s'", train,
                                  model, train, model);
    wait_for(model, "");
    char line[32] = "";
    FILE *file = fopen("pid", "r");
    if (!file || !fgets(line, sizeof line, file)) fail_test("the rank left no process id");
    fclose(file);
    const long rank = strtol(line, NULL, 10);
    assert_true(rank > 1);
    assert_int_equal(kill((pid_t)rank, signal), 0);
    return shell_finish(job);
}

static void a_killed_rank_ends_the_job_and_the_checkpoint_resumes_on_three(void **state) {
    (void)state;
    assert_int_not_equal(signal_a_rank(SIGKILL, "killed.safetensors").status, 0);
    succeeds("cp killed.safetensors copy.safetensors");
    const int saved = (int)number_at(json_from("minigpt info killed.safetensors --json"), "step");
    assert_true(saved >= 5 && saved % 5 == 0);
    const char *resume = "train --data story.txt --resume --threads 1 --json --steps";
    const double alone = val_loss(json_from("minigpt %s %d --out copy.safetensors", resume, saved + 20));
    const json_t *result = json_from(RANKS(3) "minigpt-mpi %s %d --out killed.safetensors", resume, saved + 20);
    assert_near(number_at(result, "steps"), saved + 20, 0);
    assert_near(val_loss(result), alone, 1e-4);
}

static void a_signal_to_one_rank_stops_and_saves_them_all(void **state) {
    (void)state;
    const outcome result = signal_a_rank(SIGTERM, "stopped.safetensors");
    assert_int_not_equal(result.status, 0);
    assert_int_equal(count_of(result.err, "Add --resume to go on"), 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(two_and_three_ranks_end_where_one_process_does),
        cmocka_unit_test(ranks_with_different_threads_end_where_one_process_does),
        cmocka_unit_test(one_rank_reports_and_the_cores_are_shared),
        cmocka_unit_test(a_failure_of_one_rank_ends_the_job),
        cmocka_unit_test(a_wrong_call_is_told_once),
        cmocka_unit_test(ranks_with_different_texts_are_refused),
        cmocka_unit_test(a_killed_rank_ends_the_job_and_the_checkpoint_resumes_on_three),
        cmocka_unit_test(a_signal_to_one_rank_stops_and_saves_them_all),
    };
    return cmocka_run_group_tests(tests, shell_open, shell_close);
}
