/* Every command keeps one rule for the paths that it writes, and loses no work to another run or a closed terminal. */
#include "shell.h"

#include <signal.h>
#include <stdio.h>

#define TRAIN "minigpt train " TINY " --steps 2 "
#define ENDLESS "minigpt train --data story.txt " TINY " --steps 10000000 --eval-every 0 --save-every 5 "
#define FORECAST "minigpt forecast --horizon 2 --threads 1 "

static int make_inputs(void **state) {
    shell_open(state);
    succeeds(TRAIN "--data story.txt --out model && (echo load; seq 60) > table.csv");
    return 0;
}

/* Each command line, with the file that it writes. */
static const struct {
    const char *line, *path;
} writers[] = {
    {TRAIN "--data story.txt --out", "kept"},
    {TRAIN "--data story.txt --out /dev/null --plot", "kept.svg"},
    {"minigpt export model --format minigpt --out", "kept"},
    {"minigpt export model --format c --out", "kept.c"},
    {"minigpt info model --embeddings", "kept.svg"},
    {"minigpt info model --embeddings", "kept.csv"},
    {FORECAST "--data table.csv --out", "kept"},
    {FORECAST "--data table.csv --plot", "kept.svg"},
};

static void no_command_replaces_a_file_of_the_user_without_force(void **state) {
    (void)state;
    for (size_t i = 0; i < COUNT_OF(writers); i++) {
        succeeds("echo precious > %s", writers[i].path);
        refuses(1, "--force", "%s %s", writers[i].line, writers[i].path);
        succeeds("grep -qx precious %s", writers[i].path);
        succeeds("%s %s --force && ! grep -q precious %s", writers[i].line, writers[i].path, writers[i].path);
    }
    succeeds("echo precious > kept");
    refuses(1, "kept", "minigpt watch --state kept < table.csv");
    succeeds("grep -qx precious kept");
}

static void a_picture_that_the_command_drew_is_drawn_again(void **state) {
    (void)state;
    succeeds(FORECAST "--data table.csv --plot daily.svg && " FORECAST "--data table.csv --plot daily.svg");
}

static void no_command_replaces_an_input_even_with_force(void **state) {
    (void)state;
    succeeds("mkdir in && cp story.txt in/text && cp story.txt in/text.svg && cp table.csv in/table.svg && "
             "cp model in/model.csv && cksum in/* > sums");
    static const char *const lines[] = {
        TRAIN "--data - --out in/text < in/text",
        TRAIN "--data in --out in/text",
        TRAIN "--data in/text.svg --out /dev/null --plot in/text.svg",
        TRAIN "--data story.txt --validation in/text --out in/text",
        "minigpt train --data story.txt --from in/model.csv --out ./in/model.csv",
        "minigpt export in/model.csv --format minigpt --out in/model.csv",
        "minigpt info in/model.csv --embeddings in/model.csv",
        FORECAST "--data - --out in/table.svg < in/table.svg",
        FORECAST "--data in/table.svg --plot in/table.svg",
    };
    for (size_t i = 0; i < COUNT_OF(lines); i++) refuses(2, "never replaced", "%s --force", lines[i]);
    succeeds("cksum in/* | cmp - sums");
}

static void a_model_and_its_plot_may_lie_among_the_texts(void **state) {
    (void)state;
    succeeds("mkdir texts && cp story.txt texts");
    for (int run = 0; run < 2; run++) {
        succeeds(
            TRAIN
            "--data texts --out texts/m.safetensors --plot texts/loss.svg --force && cmp texts/m.safetensors model");
    }
    succeeds("minigpt train --data texts --out texts/m.safetensors --resume --steps 3");
    refuses(2, "never replaced", TRAIN "--data texts/m.safetensors --out texts/m.safetensors --force");
}

static void two_outputs_cannot_share_a_path(void **state) {
    (void)state;
    refuses(2, "both.svg", TRAIN "--data story.txt --out both.svg --plot ./both.svg");
    refuses(2, "both.svg", FORECAST "--data table.csv --out both.svg --plot ./both.svg");
}

static void a_stream_takes_an_export_whole_and_is_refused_for_training(void **state) {
    (void)state;
    succeeds("mkfifo pipe && minigpt export model --format minigpt --out plain");
    refuses(2, "must be a file", "timeout -s KILL 20 " TRAIN "--data story.txt --out pipe");
    refuses(2, "must be a file", TRAIN "--data story.txt --out /dev/stdout --force");
    refuses(2, "must be a file", "timeout -s KILL 20 " FORECAST "--data table.csv --out pipe");
    refuses(2, "must be a file", "timeout -s KILL 20 minigpt watch --state pipe < table.csv");
    refuses(2, "--json", "minigpt export model --format minigpt --out /dev/stdout --json");
    succeeds("minigpt export model --format minigpt --out /dev/stdout | cmp - plain");
    succeeds("minigpt export model --format minigpt --out /dev/stdout > sent && cmp sent plain");
}

static void a_file_that_is_mounted_by_itself_is_refused_before_training(void **state) {
    (void)state;
    succeeds("touch outside 'a mount'");
    if (shell_finish(shell_start("unshare -rm mount --bind outside 'a mount'")).status != 0) {
        print_message("skipped: this user may not make a mount in a namespace of its own\n");
        skip();
    }
    refuses(1, "mount its folder",
            "unshare -rm sh -c \"mount --bind outside 'a mount' && exec timeout -s KILL 20 " ENDLESS
            "--force --out 'a mount'\"");
}

/* One command line starts both runs, since only one line runs at a time. */
static void a_second_run_on_one_output_is_refused_at_the_start(void **state) {
    (void)state;
    refuses(1, "in use by another run",
            "timeout -k 5 60 " ENDLESS
            "--out busy > /dev/null 2>&1 & until [ -e busy ] || ! kill -0 $!; do sleep 0.02; done; " TRAIN
            "--data story.txt --out busy --force; status=$?; kill $!; wait; exit $status");
    refuses(1, "in use by another run",
            "mkfifo rows; minigpt watch --state watched < rows > answers 2>&1 & exec 3> rows; cat table.csv >&3; "
            "until [ -s answers ]; do sleep 0.02; done; minigpt watch --state watched < table.csv; "
            "status=$?; exec 3>&-; wait; exit $status");
}

static void a_closed_terminal_saves_the_run(void **state) {
    (void)state;
    pid_t process = shell_start("exec " ENDLESS "--out hung_up");
    wait_for("hung_up", "");
    kill(process, SIGHUP);
    const outcome stopped = shell_finish(process);
    assert_int_equal(stopped.status, 128 + SIGHUP);
    assert_contains(stopped.err, "saved in hung_up");

    /* The command holds the pipe open itself, so its input never ends. */
    process =
        shell_start("mkfifo live; exec 3<> live; cat table.csv >&3; exec minigpt watch --state learned <&3 > seen");
    wait_for("seen", "\n60,");
    kill(process, SIGHUP);
    assert_int_equal(shell_finish(process).status, 128 + SIGHUP);
    assert_contains(succeeds("minigpt watch --state learned < table.csv").err, "after 60 rows");
}

/* A run that had taken the signal would save once more at most. */
static void under_nohup_a_closed_terminal_is_ignored(void **state) {
    (void)state;
    const pid_t process = shell_start("exec nohup " ENDLESS "--out detached");
    wait_for("detached", "");
    kill(process, SIGHUP);
    for (int save = 0; save < 2; save++) {
        remove("detached");
        wait_for("detached", "");
    }
    kill(process, SIGTERM);
    assert_int_equal(shell_finish(process).status, 128 + SIGTERM);
}

int main(void) {
    signal(SIGHUP, SIG_DFL); /* The tests themselves may run under nohup. */
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(no_command_replaces_a_file_of_the_user_without_force),
        cmocka_unit_test(a_picture_that_the_command_drew_is_drawn_again),
        cmocka_unit_test(no_command_replaces_an_input_even_with_force),
        cmocka_unit_test(a_model_and_its_plot_may_lie_among_the_texts),
        cmocka_unit_test(two_outputs_cannot_share_a_path),
        cmocka_unit_test(a_stream_takes_an_export_whole_and_is_refused_for_training),
        cmocka_unit_test(a_file_that_is_mounted_by_itself_is_refused_before_training),
        cmocka_unit_test(a_second_run_on_one_output_is_refused_at_the_start),
        cmocka_unit_test(a_closed_terminal_saves_the_run),
        cmocka_unit_test(under_nohup_a_closed_terminal_is_ignored),
    };
    return cmocka_run_group_tests(tests, make_inputs, shell_close);
}
