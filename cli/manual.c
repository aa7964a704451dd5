/* minigpt manual: the man page, made from the tables that also give --help. */
#include "commands.h"

#include <stdio.h>
#include <string.h>

static const char description[] =
    ".SH DESCRIPTION\n"
    "Trains, fine\\-tunes and runs small language models, and forecasts series, with libminigpt.\n"
    "A MODEL is a .safetensors file that this program wrote, or a Hugging Face folder.\n"
    "Results go to standard output; progress and messages go to standard error.\n";

static const char ending[] =
    ".SH EXIT STATUS\n"
    ".TP\n0\nSuccess.\n"
    ".TP\n1\nA failure, such as a file that cannot be read.\n"
    ".TP\n2\nA wrong call, such as an unknown flag or sizes that cannot work.\n"
    ".TP\n129, 130, 143\nStopped by a closed terminal, Ctrl\\-C or SIGTERM, after the state was saved.\n"
    ".SH ENVIRONMENT\n"
    ".TP\n.B MINIGPT_ISA\nForces an instruction set, such as baseline or avx2.\n"
    ".TP\n.B OPENBLAS_CORETYPE\nForces a kernel of OpenBLAS, for a CPU that it does not recognise.\n"
    ".SH SEE ALSO\n"
    "docs/command.md and docs/tutorial.md in the sources of libminigpt.\n";

/* One line of roff. The leading \& keeps a first '.' from being read as a request. */
static void print_text(const char *text, size_t size) {
    fputs("\\&", stdout);
    for (size_t i = 0; i < size; i++) {
        switch (text[i]) {
        case '-': fputs("\\-", stdout); break;
        case '\\': fputs("\\e", stdout); break;
        case '\'': fputs("\\(aq", stdout); break;
        case '`': fputs("\\(ga", stdout); break;
        default: putchar(text[i]);
        }
    }
    putchar('\n');
}

static void print_line(const char *request, const char *text) {
    fputs(request, stdout);
    print_text(text, strlen(text));
}

static void print_flag(const cli_flag *flag) {
    char text[CLI_DESCRIPTION_SIZE];
    if (flag->heading) printf(".PP\n.I \"%s\"\n", flag->heading);
    snprintf(text, sizeof text, "--%s %s", flag->name, flag->value ? flag->value : "");
    print_line(".TP\n.B\n", text);
    cli_describe_flag(flag, text);
    print_line("", text);
}

/* Lines run together into paragraphs, but for indented ones, which are examples. */
static void print_details(const char *text) {
    puts(".PP");
    while (*text) {
        const size_t size = strcspn(text, "\n");
        const bool example = text[0] == ' ';
        if (size == 0) puts(".PP");
        if (example) puts(".nf");
        if (size > 0) print_text(text, size);
        if (example) puts(".fi");
        text += size + (text[size] == '\n');
    }
}

static void print_command(const cli_program *program, const cli_command *command) {
    printf(".SH \"%s %s\"\n", program->name, command->name);
    print_line("", command->summary);
    printf(".PP\n.B %s %s\n", program->name, command->name);
    print_line("", command->usage);
    for (const cli_flag *flag = command->flags; flag && flag->name; flag++) print_flag(flag);
    const char *lead = ".PP\nIt also takes ";
    for (const cli_shared_flag *shared = cli_shared_flags; shared->flag.name; shared++) {
        if (!(command->shared_flags & shared->wanted_by)) continue;
        printf("%s\\fB\\-\\-%s\\fR", lead, shared->flag.name);
        lead = ", ";
    }
    if (command->shared_flags) puts(".");
    if (command->details) print_details(command->details);
}

static mgpt_status print_manual(const cli_call *call, const void *options) {
    (void)options;
    const cli_program *program = call->program;
    printf(".TH MINIGPT 1 \"\" \"libminigpt %s\"\n.nh\n.ad l\n", mgpt_version());
    printf(".SH NAME\n%s \\- train and run small language models and forecasters\n", program->name);
    printf(".SH SYNOPSIS\n.B %s\nCOMMAND [FLAGS]\n%s", program->name, description);
    for (const cli_command *const *command = program->commands; *command; command++) print_command(program, *command);
    puts(".SH SHARED FLAGS");
    for (const cli_shared_flag *shared = cli_shared_flags; shared->flag.name; shared++) {
        cli_flag flag = shared->flag;
        flag.heading = NULL;
        print_flag(&flag);
    }
    fputs(ending, stdout);
    return MGPT_OK;
}

const cli_command cli_manual = {
    .name = "manual",
    .summary = "Print the man page",
    .usage = "| man -l -",
    .run = print_manual,
};
