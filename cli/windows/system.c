/* system.h, for Windows. Its handles are in input.c. */
#include "../system.h"

#include <fcntl.h>
#include <io.h>
#include <minigpt/io.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <windows.h>

static HANDLE handle_of(FILE *stream) { return (HANDLE)_get_osfhandle(_fileno(stream)); }

/* ---- The start ---- */

/* The console's setting outlives the process. */
static UINT code_page_before;

static void restore_code_page(void) { SetConsoleOutputCP(code_page_before); }

/* main() is given its arguments in a code page that has only some characters. These last as long as the process. */
static void convert_arguments(int *argc, char ***argv) {
    int count = 0;
    wchar_t **wide = CommandLineToArgvW(GetCommandLineW(), &count);
    char **arguments = wide ? calloc((size_t)count + 1, sizeof *arguments) : NULL;
    for (int i = 0; arguments && i < count; i++) {
        const int size = WideCharToMultiByte(CP_UTF8, 0, wide[i], -1, NULL, 0, NULL, NULL);
        if (!(arguments[i] = malloc((size_t)size))) break;
        WideCharToMultiByte(CP_UTF8, 0, wide[i], -1, arguments[i], size, NULL, NULL);
    }
    if (!arguments || !arguments[count - 1]) {
        fputs("out of memory for the arguments\n", stderr);
        exit(EXIT_FAILURE);
    }
    LocalFree(wide);
    *argc = count;
    *argv = arguments;
}

void cli_start(int *argc, char ***argv) {
    convert_arguments(argc, argv);
    _setmode(_fileno(stdout), _O_BINARY);
    _setmode(_fileno(stderr), _O_BINARY);
    code_page_before = GetConsoleOutputCP();
    if (code_page_before && SetConsoleOutputCP(CP_UTF8)) atexit(restore_code_page);
}

/* ---- Requests to stop ---- */

/* A second key within ECHO_MILLISECONDS is taken for a repeat of the first. HANGUP is SIGHUP, which Windows lacks. */
enum { ECHO_MILLISECONDS = 2000, HANGUP = 1 };

static atomic_int caught_signal;
static atomic_ullong caught_at;

/* Windows calls this on a new thread, and ends the process if it returns FALSE. */
static BOOL WINAPI on_event(DWORD event) {
    const bool is_key = event == CTRL_C_EVENT || event == CTRL_BREAK_EVENT;
    if (!caught_signal) {
        caught_at = GetTickCount64();
        caught_signal = is_key ? SIGINT : HANGUP;
    } else if (is_key && GetTickCount64() - caught_at >= ECHO_MILLISECONDS) {
        restore_code_page();
        return FALSE;
    }
    /* When the window closes, the process ends as soon as this returns, so it waits while the command saves. */
    if (!is_key) Sleep(INFINITE);
    return TRUE;
}

void cli_catch_interrupts(void) { SetConsoleCtrlHandler(on_event, TRUE); }

int cli_interrupted(void) { return caught_signal; }

void cli_survive_closed_pipes(void) {}

/* ---- Terminals and standard streams ---- */

/* A console that is written to follows escape sequences only when it is asked to. */
bool cli_is_terminal(FILE *stream) {
    DWORD mode = 0;
    if (!GetConsoleMode(handle_of(stream), &mode)) return false;
    return stream == stdin || SetConsoleMode(handle_of(stream), mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
}

int cli_terminal_columns(FILE *stream) {
    CONSOLE_SCREEN_BUFFER_INFO screen;
    return GetConsoleScreenBufferInfo(handle_of(stream), &screen) ? screen.srWindow.Right - screen.srWindow.Left + 1
                                                                  : 0;
}

bool cli_standard_input_is_file(void) { return GetFileType(handle_of(stdin)) == FILE_TYPE_DISK; }

bool cli_is_standard_output(const char *path) {
    enum { SIZE = 4096 };
    wchar_t wide[SIZE];
    char output[SIZE];
    if (GetFileType(handle_of(stdout)) != FILE_TYPE_DISK) return false;
    const DWORD length = GetFinalPathNameByHandleW(handle_of(stdout), wide, SIZE, 0);
    return length > 0 && length < SIZE && WideCharToMultiByte(CP_UTF8, 0, wide, -1, output, SIZE, NULL, NULL) &&
           mgpt_path_is_same(path, output);
}

bool cli_discard_standard_output(void) { return freopen("NUL", "wb", stdout) != NULL; }

/* Windows has no stream in memory, so this is a file that goes when it is closed. tmpfile would put it in C:\. */
static FILE *open_temporary(void) {
    wchar_t folder[MAX_PATH + 1], path[MAX_PATH + 1];
    const bool named = GetTempPathW(MAX_PATH + 1, folder) && GetTempFileNameW(folder, L"gpt", 0, path);
    return named ? _wfopen(path, L"w+bTD") : NULL;
}

static char *read_back(FILE *file, size_t *size) {
    fpos_t end = 0;
    if (ferror(file) || fflush(file) != 0 || fgetpos(file, &end) != 0) return NULL;
    *size = (size_t)end;
    rewind(file);
    char *text = calloc(*size + 1, 1);
    if (text && fread(text, 1, *size, file) == *size) return text;
    free(text);
    return NULL;
}

char *cli_print_to_memory(void (*print)(FILE *file, const void *user), const void *user, size_t *size) {
    FILE *file = open_temporary();
    if (!file) return NULL;
    print(file, user);
    char *text = read_back(file, size);
    fclose(file);
    return text;
}

/* ---- The process ---- */

uint64_t cli_fresh_seed(void) {
    FILETIME now;
    GetSystemTimeAsFileTime(&now);
    const uint64_t ticks = (uint64_t)now.dwHighDateTime << 32 | now.dwLowDateTime;
    return (ticks ^ (uint64_t)GetCurrentProcessId() << 31) % (UINT64_C(1) << 53);
}

void cli_sleep(double seconds) { Sleep((DWORD)(1000 * seconds)); }

void cli_set_default_variable(const char *name, const char *value) {
    if (!getenv(name)) _putenv_s(name, value);
}

void cli_find_allowed_cores(int *allowed, int cores) {
    DWORD_PTR mask = 0, installed = 0;
    GetProcessAffinityMask(GetCurrentProcess(), &mask, &installed);
    /* The mask describes one group of 64 cores, and is empty when the process has threads in several groups. */
    for (int core = 0; core < cores; core++) allowed[core] = !mask || core >= 64 || (mask >> core & 1);
}
