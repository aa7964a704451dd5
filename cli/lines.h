/* Standard input, cut into lines as they come. LF, CRLF and CR each end one. */
#ifndef CLI_LINES_H
#define CLI_LINES_H

#include "input.h"

typedef struct cli_lines {
    const char *text; /**< The last line, without its end or a byte-order mark. NULL once the input has ended. */
    size_t size;      /**< Its bytes, after which comes a zero. */
    size_t number;    /**< Its number, counted from 1. */

    mgpt_context *context;
    cli_reader *reader;
    cli_buffer buffer;  /**< It holds `text`. */
    const char *unread; /**< The bytes that the reader has given beyond that line. */
    size_t unread_size;
    bool follows_return; /**< The line ended with a CR, so an LF may still belong to it. */
    bool has_ended;      /**< The reader has no more to give. */
} cli_lines;

/** Close the lines after a failure too. */
mgpt_status cli_lines_open(mgpt_context *context, const char *encoding, cli_lines *lines);
void cli_lines_close(cli_lines *lines);

/** Reads the next line, and waits for nothing beyond its end. Its bytes are not checked. */
mgpt_status cli_next_line(cli_lines *lines);

/** Returns `status`. If it is a failure, its message gains the number of the last line. */
mgpt_status cli_blame_line(const cli_lines *lines, mgpt_status status);

#endif
