#include "command.h"

#include "device_flag.h"
#include "model.h"
#include "output.h"
#include "system.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { EXIT_WRONG_CALL = 2, EXIT_SIGNALLED = 128, MAX_COMMANDS = 32 };

const cli_shared_flag cli_shared_flags[] = {
    {0, {"help", NULL, "show this text", CLI_FIELD(cli_call, help), .heading = "General"}},
    {0, {"version", NULL, "show the version", CLI_FIELD(cli_call, version)}},
    {CLI_JSON, {"json", NULL, "print the result as one JSON object", CLI_FIELD(cli_call, json)}},
    {CLI_ENCODING,
     {"encoding", "NAME", "of the input, such as latin1, windows-1251 or utf-16 (default: UTF-8)",
      CLI_FIELD(cli_call, encoding)}},
    {CLI_THREADS,
     {"threads", "N", "CPU threads (default: one for each core)", CLI_FIELD(cli_call, threads), .maximum = 1024}},
    {CLI_DEVICE,
     {"device", "NAME", "cpu (the default), reference (plain loops, to debug), opencl or opencl:N",
      CLI_FIELD(cli_call, device)}},
    {CLI_PRECISION,
     {"precision", "f32", "round no activation and no KV cache (default: they follow the weights)",
      CLI_FIELD(cli_call, precision)}},
    {CLI_QUANTIZE,
     {"quantize", "TYPE", "hold the matrices in 8 or 4 bits, which is smaller and faster",
      CLI_FIELD(cli_call, quantize), .choices = cli_quantization_names}},
    {0},
};

static void print_version(const cli_program *program) { printf("%s %s\n", program->name, mgpt_version()); }

static void print_commands(FILE *file, const cli_program *program) {
    fprintf(file, "Usage: %s COMMAND [FLAGS]\n\nTrains and runs small language models and forecasters.\n\n",
            program->name);
    for (const cli_command *const *command = program->commands; *command; command++) {
        fprintf(file, "  %-10s %s\n", (*command)->name, (*command)->summary);
    }
    fprintf(file, "\n`%s COMMAND --help` describes a command.\n", program->name);
}

static void print_help(const cli_program *program, const cli_command *command, const cli_flag_set *flags) {
    printf("Usage: %s %s %s\n\n%s.\n", program->name, command->name, command->usage, command->summary);
    cli_print_flags(flags);
    if (command->details) printf("\n%s", command->details);
}

static void gather_flags(const cli_command *command, cli_call *call, void *options) {
    for (const cli_flag *flag = command->flags; flag && flag->name; flag++) cli_add_flag(&call->flags, flag, options);
    for (const cli_shared_flag *shared = cli_shared_flags; shared->flag.name; shared++) {
        if (!shared->wanted_by || (command->shared_flags & shared->wanted_by))
            cli_add_flag(&call->flags, &shared->flag, call);
    }
}

static mgpt_status check_and_run(const cli_command *command, cli_call *call, cli_texts operands, const void *options) {
    const size_t wanted = command->operand ? 1 : 0;
    MGPT_REQUIRE(operands.count >= wanted, "%s is missing; the call is: %s %s", command->operand, command->name,
                 command->usage);
    MGPT_REQUIRE(operands.count == wanted, "'%s' belongs to no flag; the call is: %s %s", operands.items[wanted],
                 command->name, command->usage);
    MGPT_TRY(cli_check_required_flags(&call->flags));
    call->operand = wanted ? operands.items[0] : NULL;
    MGPT_TRY(cli_append_text(&call->inputs, "-"));
    MGPT_TRY(cli_append_text(&call->inputs, call->operand));
    MGPT_TRY(cli_gather_input_flags(&call->flags, &call->inputs));
    MGPT_REQUIRE(!call->precision || strcmp(call->precision, "f32") == 0,
                 "--precision takes f32 here, not '%s'; without it, the precision follows the weights",
                 call->precision);
    const mgpt_context_options context = {.threads = call->threads ? call->threads : call->program->threads,
                                          .precision = call->precision ? MGPT_PRECISION_F32 : MGPT_PRECISION_AUTO};
    MGPT_TRY(cli_create_context_with(call->device, context, &call->context));
    return command->run(call, options);
}

static mgpt_status run_command(const cli_program *program, const cli_command *command, int argc, char **argv) {
    void *options = calloc(1, command->options_size + 1);
    if (!options) return MGPT_FAIL(MGPT_ERROR_MEMORY, "out of memory");
    cli_claims claims = {0};
    cli_call call = {.quantize = -1, .program = program, .team = program->team, .claims = &claims};
    cli_texts operands = {0};
    gather_flags(command, &call, options);
    mgpt_status status = cli_parse_flags(&call.flags, argc, argv, command->operand != NULL, &operands);
    if (status == MGPT_OK && call.help) {
        print_help(program, command, &call.flags);
    } else if (status == MGPT_OK && call.version) {
        print_version(program);
    } else if (status == MGPT_OK) {
        status = check_and_run(command, &call, operands, options);
    }
    for (size_t i = 0; i < claims.count; i++) mgpt_claim_destroy(claims.held[i]);
    mgpt_context_destroy(call.context);
    cli_release_flags(&call.flags);
    free(call.inputs.items);
    free(operands.items);
    free(options);
    return status;
}

static mgpt_status find_command(const cli_command *const *commands, const char *name, const cli_command **command) {
    const char *names[MAX_COMMANDS] = {0};
    size_t count = 0;
    for (; commands[count] && count < MAX_COMMANDS; count++) {
        *command = commands[count];
        names[count] = commands[count]->name;
        if (strcmp(name, names[count]) == 0) return MGPT_OK;
    }
    const size_t nearest = cli_nearest_name(name, names, count);
    MGPT_REQUIRE(nearest < count, "there is no command '%s'; --help lists the commands", name);
    return MGPT_FAIL(MGPT_ERROR_ARGUMENT, "there is no command '%s'; did you mean '%s'?", name, names[nearest]);
}

static mgpt_status dispatch(const cli_program *program, int argc, char **argv) {
    const bool wants_help =
        strcmp(argv[1], "--help") == 0 || strcmp(argv[1], "-h") == 0 || strcmp(argv[1], "help") == 0;
    if (strcmp(argv[1], "--version") == 0) {
        print_version(program);
    } else if (wants_help && argc == 2) {
        print_commands(stdout, program);
    } else {
        const cli_command *command = NULL;
        MGPT_TRY(find_command(program->commands, argv[wants_help ? 2 : 1], &command));
        if (wants_help) return run_command(program, command, 2, (char *[]){argv[2], (char[]){"--help"}, NULL});
        return run_command(program, command, argc - 1, argv + 1);
    }
    return MGPT_OK;
}

int cli_main(const cli_program *program, int argc, char **argv) {
    cli_start(&argc, &argv);
    if (argc < 2) {
        print_commands(stderr, program);
        return EXIT_WRONG_CALL;
    }
    mgpt_status status = dispatch(program, argc, argv);
    if (status == MGPT_OK) status = cli_flush_results();
    if (status == MGPT_OK) return cli_interrupted() ? EXIT_SIGNALLED + cli_interrupted() : EXIT_SUCCESS;
    fflush(stdout);
    if (!program->is_told_elsewhere || !program->is_told_elsewhere(mgpt_last_error()))
        fprintf(stderr, "%s: %s\n", program->name, mgpt_last_error());
    return status == MGPT_ERROR_ARGUMENT ? EXIT_WRONG_CALL : EXIT_FAILURE;
}
