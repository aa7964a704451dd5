#include "lines.h"

#include <minigpt/tokenizer.h>

mgpt_status cli_lines_open(mgpt_context *context, const char *encoding, cli_lines *lines) {
    *lines = (cli_lines){.context = context};
    return cli_reader_open(context, "-", encoding, &lines->reader);
}

void cli_lines_close(cli_lines *lines) {
    cli_reader_close(lines->reader);
    mgpt_free(lines->buffer.bytes);
}

static void pass(cli_lines *self, size_t size) {
    self->unread += size;
    self->unread_size -= size;
}

/* Moves unread bytes to the buffer, as far as the end of a line if they hold one. */
static mgpt_status take_unread(cli_lines *self, bool *is_whole) {
    if (self->follows_return && self->unread[0] == '\n') pass(self, 1);
    size_t size = 0;
    while (size < self->unread_size && self->unread[size] != '\n' && self->unread[size] != '\r') size++;
    MGPT_TRY(cli_buffer_append(self->context, &self->buffer, self->unread, size));
    *is_whole = size < self->unread_size;
    self->follows_return = *is_whole && self->unread[size] == '\r';
    pass(self, size + *is_whole);
    return MGPT_OK;
}

mgpt_status cli_next_line(cli_lines *lines) {
    bool is_whole = false;
    lines->buffer.size = 0;
    while (!is_whole && !lines->has_ended) {
        if (lines->unread_size == 0) MGPT_TRY(cli_read(lines->reader, &lines->unread, &lines->unread_size));
        lines->has_ended = lines->unread_size == 0;
        if (!lines->has_ended) MGPT_TRY(take_unread(lines, &is_whole));
    }
    /* Files that were joined have a byte-order mark at the start of each. */
    const size_t mark = mgpt_utf8_bom_size(lines->buffer.bytes, lines->buffer.size);
    lines->size = lines->buffer.size - mark;
    lines->text = is_whole || lines->size > 0 ? lines->buffer.bytes + mark : NULL;
    lines->number++;
    return MGPT_OK;
}

mgpt_status cli_blame_line(const cli_lines *lines, mgpt_status status) {
    if (status == MGPT_OK) return MGPT_OK;
    return MGPT_FAIL(status, "%s, line %zu: %s", cli_input_name("-"), lines->number, mgpt_last_error());
}
