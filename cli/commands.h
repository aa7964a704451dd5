/* The commands, each in the file of its name. */
#ifndef CLI_COMMANDS_H
#define CLI_COMMANDS_H

#include "command.h"

extern const cli_command cli_train;
extern const cli_command cli_generate;
extern const cli_command cli_chat;
extern const cli_command cli_eval;
extern const cli_command cli_embed;
extern const cli_command cli_predict;
extern const cli_command cli_compare;
extern const cli_command cli_info;
extern const cli_command cli_tokenize;
extern const cli_command cli_export;
extern const cli_command cli_forecast;
extern const cli_command cli_watch;
extern const cli_command cli_devices;
extern const cli_command cli_manual;

#endif
