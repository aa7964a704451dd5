/* The texts that --data names, as sources for a corpus. */
#ifndef CLI_SOURCES_H
#define CLI_SOURCES_H

#include "command.h"

#include <minigpt/corpus.h>

/** The row of a flag table for a `cli_texts data` member of `type`. */
#define CLI_DATA_FLAG(type)                                                                                            \
    {                                                                                                                  \
        "data", "TEXT", "a text file, or - for standard input; repeat the flag for more files", CLI_FIELD(type, data), \
            .required = true                                                                                           \
    }

typedef struct cli_sources {
    mgpt_source *items;
    size_t count;
} cli_sources;

/** A UTF-8 file is left on the disk for the library to read. Standard input and other encodings are read into memory.
 *  Release the sources after a failure too. */
mgpt_status cli_gather_sources(const cli_call *call, cli_texts paths, cli_sources *sources);
void cli_release_sources(cli_sources *sources);

/** Returns `status`, which came from reading text. If the text was not UTF-8, the message gains the remedy. A character
 *  that a model lacks becomes a failure, not a wrong call. */
mgpt_status cli_explain_text(mgpt_status status);

#endif
