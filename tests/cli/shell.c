#define _DEFAULT_SOURCE /* wait4 */
#include "shell.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

extern char **environ;

enum { LINE_SIZE = 4096, PATIENCE_SECONDS = 60 };

static char folder[] = "/tmp/minigpt-cli-XXXXXX";
static char last_line[LINE_SIZE];
static char *last_out, *last_err;
static json_t *last_json;
static pid_t running;

/* The contents and a NUL; empty if there is no such file. */
static char *read_file(const char *path) {
    char *text = NULL;
    size_t size = 0;
    FILE *copy = open_memstream(&text, &size);
    FILE *file = fopen(path, "rb");
    for (int byte; file && (byte = getc(file)) != EOF;) putc(byte, copy);
    if (file) fclose(file);
    fclose(copy);
    return text;
}

static pid_t start(const char *format, va_list arguments) {
    /* Left by a test that failed. */
    if (running && kill(running, SIGKILL) == 0) waitpid(running, NULL, 0);
    vsnprintf(last_line, sizeof last_line, format, arguments);
    posix_spawn_file_actions_t files;
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&files, STDOUT_FILENO, "stdout", O_WRONLY | O_CREAT | O_TRUNC, 0600);
    posix_spawn_file_actions_addopen(&files, STDERR_FILENO, "stderr", O_WRONLY | O_CREAT | O_TRUNC, 0600);
    unlink("stderr");
    pid_t process = 0;
    const int error = posix_spawn(&process, "/bin/sh", &files, NULL, (char *[]){"sh", "-c", last_line, NULL}, environ);
    posix_spawn_file_actions_destroy(&files);
    if (error) fail_test("cannot start the shell: %s", strerror(error));
    running = process;
    return process;
}

#define START(process, format)                                                                                         \
    va_list arguments;                                                                                                 \
    va_start(arguments, format);                                                                                       \
    const pid_t process = start(format, arguments);                                                                    \
    va_end(arguments)

pid_t shell_start(const char *format, ...) {
    START(process, format);
    return process;
}

outcome shell_finish(pid_t process) {
    int status = 0;
    struct rusage usage;
    if (wait4(process, &status, 0, &usage) != process) fail_test("lost `%s`", last_line);
    running = 0;
    free(last_out);
    free(last_err);
    last_out = read_file("stdout");
    last_err = read_file("stderr");
    return (outcome){WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), last_out, last_err,
                     (size_t)usage.ru_maxrss * 1024};
}

void wait_for(const char *path, const char *words) {
    for (const double started = mgpt_seconds(); mgpt_seconds() - started < PATIENCE_SECONDS; usleep(1000)) {
        const bool exists = access(path, F_OK) == 0;
        char *text = read_file(path);
        const bool found = exists && strstr(text, words);
        free(text);
        if (found) return;
    }
    fail_test("`%s` never wrote '%s' to %s", last_line, words, path);
}

static outcome expect(pid_t process, int status) {
    const outcome result = shell_finish(process);
    if (result.status == status) return result;
    fail_test("`%s` exited with %d, not %d:\n%s", last_line, result.status, status, result.err);
}

outcome succeeds(const char *format, ...) {
    START(process, format);
    return expect(process, 0);
}

const json_t *json_from(const char *format, ...) {
    START(process, format);
    const outcome result = expect(process, 0);
    json_decref(last_json);
    last_json = json_loads(result.out, JSON_ALLOW_NUL, NULL);
    if (!json_is_object(last_json)) fail_test("`%s` printed no JSON object:\n%s", last_line, result.out);
    return last_json;
}

void refuses(int status, const char *words, const char *format, ...) {
    START(process, format);
    const outcome result = expect(process, status);
    assert_contains(result.err, words);
    assert_string_equal(result.out, "");
}

double number_at(const json_t *object, const char *key) {
    const json_t *value = json_object_get(object, key);
    if (!json_is_number(value)) fail_test("`%s` gave no number for '%s'", last_line, key);
    return json_number_value(value);
}

void assert_contains(const char *text, const char *words) {
    if (!strstr(text, words)) fail_test("after `%s`, '%s' is not in:\n%s", last_line, words, text);
}

size_t count_of(const char *text, const char *words) {
    size_t count = 0;
    for (; (text = strstr(text, words)) != NULL; text += strlen(words)) count++;
    return count;
}

/* ---- The scratch folder ---- */

/* Lines of `pieces` pieces, each drawn from its own list: a text with much to learn, and some chance. */
static void write_sample(const char *path, size_t lines, const char *const (*choices)[4], size_t pieces) {
    FILE *file = fopen(path, "w");
    if (!file) fail_test("cannot write %s", path);
    uint64_t random = 1;
    for (size_t line = 0; line < lines; line++) {
        for (size_t i = 0; i < pieces; i++) fputs(choices[i][(size_t)(2 * (test_uniform(&random) + 1))], file);
        fputc('\n', file);
    }
    fclose(file);
}

int shell_open(void **state) {
    (void)state;
    static const char *const story[][4] = {{"the cat ", "a dog ", "my café ", "one bird "},
                                           {"sees ", "likes ", "hides ", "paints "},
                                           {"the moon.", "a <fish>.", "rain & snow.", "x = \"y\"."}};
    static const char *const words[][4] = {{"ma", "jo", "li", "ré"}, {"ri", "na", "sel", "do"}, {"a", "o", "ne", "s"}};
    char path[LINE_SIZE];
    snprintf(path, sizeof path, "%s:%s", PROGRAMS_DIR, getenv("PATH"));
    if (!mkdtemp(folder) || chdir(folder) != 0 || setenv("PATH", path, 1) != 0) return -1;
    write_sample("story.txt", 400, story, COUNT_OF(story));
    write_sample("words.txt", 400, words, COUNT_OF(words));
    return 0;
}

int shell_close(void **state) {
    (void)state;
    const int status = shell_finish(shell_start("rm -r %s", folder)).status;
    free(last_out);
    free(last_err);
    json_decref(last_json);
    return status;
}
