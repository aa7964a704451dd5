/* The minigpt command. */
#include "commands.h"

int main(int argc, char **argv) {
    static const cli_command *const commands[] = {
        NULL,
    };
    return cli_main(&(cli_program){.name = "minigpt", .commands = commands}, argc, argv);
}
