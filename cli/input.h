/* Reads a file or standard input, and converts it from the encoding that --encoding names to UTF-8. */
#ifndef CLI_INPUT_H
#define CLI_INPUT_H

#include <minigpt/context.h>

/** A text that grows. Zeroed, it is empty. */
typedef struct cli_buffer {
    char *bytes;           /**< After any append they end with a zero byte. Free them with mgpt_free. */
    size_t size, capacity; /**< The bytes before that zero, and those that there is room for. */
} cli_buffer;

mgpt_status cli_buffer_append(mgpt_context *context, cli_buffer *buffer, const char *bytes, size_t size);

typedef struct cli_reader cli_reader;

/** What messages call `path`. */
const char *cli_input_name(const char *path);

/** The path "-" is standard input. With no `encoding` the bytes pass unchanged and unchecked. */
mgpt_status cli_reader_open(mgpt_context *context, const char *path, const char *encoding, cli_reader **reader);
void cli_reader_close(cli_reader *reader);

/** Gives the next bytes as soon as there are any; they last until the next call. `size` is 0 at the end of the input,
 *  and once cli_interrupted() is set. */
mgpt_status cli_read(cli_reader *reader, const char **bytes, size_t *size);

/** Whether more input, or its end, comes within this time. */
bool cli_has_input(const cli_reader *reader, double seconds);

/** Reads all of `path`, and adds a zero byte that `size` does not count. Free the text with mgpt_free. */
mgpt_status cli_read_all(mgpt_context *context, const char *path, const char *encoding, char **text, size_t *size);

/** Fails, and names --encoding as the remedy, unless the bytes are UTF-8 text. */
mgpt_status cli_check_text(const char *text, size_t size);

/** Adds that remedy to the message of the last failure, and returns MGPT_ERROR_FORMAT. */
mgpt_status cli_suggest_encoding(void);

#endif
