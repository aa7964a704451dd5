/* The texts that --data names, as sources for a corpus. */
#ifndef CLI_SOURCES_H
#define CLI_SOURCES_H

#include "command.h"

#include <minigpt/corpus.h>
#include <minigpt/table.h>

/** Rows of a flag table, for the members `cli_texts data`, `int format` and `bool literal` of `type`. */
// clang-format off
#define CLI_DATA_FLAG(type)                                                                                            \
    {"data", "TEXT", "one or more files or folders, or - for standard input", CLI_FIELD(type, data),                   \
     .required = true, .is_input = true, .takes_several = true}
#define CLI_FORMAT_FLAG(type)                                                                                          \
    {"format", "NAME", "how to read the data (default: examples if it is JSON or a table, else text)",                 \
     CLI_FIELD(type, format), .choices = mgpt_corpus_format_names}
#define CLI_LITERAL_FLAG(type)                                                                                         \
    {"literal", NULL, "keep a marker such as <|im_end|> as text, in documents and pairs too", CLI_FIELD(type, literal)}
// clang-format on

/** The format that --format chose, given the flag's member, or 0 if the flag was left out. */
static inline mgpt_corpus_format cli_format(const cli_call *call, int index) {
    return (mgpt_corpus_format)cli_choice(call, "format", index);
}

typedef struct cli_sources {
    mgpt_source *items; /**< One for each file, with folders expanded. */
    size_t count;       /**< How many `items` there are. */
} cli_sources;

/** A UTF-8 file is left on the disk for the library to read. Pipes and other encodings are read into memory.
 *  Release the sources after a failure too. */
mgpt_status cli_gather_sources(const cli_call *call, cli_texts paths, cli_sources *sources);
void cli_release_sources(cli_sources *sources);

/** Whether `status`, which came from reading these sources, is a fault of format while one of them is not UTF-8. */
bool cli_blames_encoding(mgpt_context *context, const mgpt_source *sources, size_t count, mgpt_status status);

/** Returns `status`, which came from reading these sources. If one is not UTF-8, the message gains the remedy. */
mgpt_status cli_explain_sources(mgpt_context *context, const mgpt_source *sources, size_t count, mgpt_status status);

/** Returns `status`, which came from encoding a user's text. If the text was not UTF-8, the message gains the remedy.
 *  A character that the model lacks becomes a failure, not a wrong call. */
mgpt_status cli_explain_text(mgpt_status status);

/** Cuts the value of --columns at its commas. Free `names->items` with mgpt_free, after a failure too. */
mgpt_status cli_split_columns(mgpt_context *context, const char *list, mgpt_names *names);

#endif
