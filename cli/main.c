/* The minigpt command. */
#include "commands.h"

int main(int argc, char **argv) {
    static const cli_command *const commands[] = {
        &cli_train,    &cli_generate, &cli_chat,     &cli_eval,  &cli_predict, &cli_embed,  &cli_compare, &cli_info,
        &cli_tokenize, &cli_export,   &cli_forecast, &cli_watch, &cli_devices, &cli_manual, NULL,
    };
    return cli_main(&(cli_program){.name = "minigpt", .commands = commands}, argc, argv);
}
