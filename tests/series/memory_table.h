/* Reads a table from memory, a few bytes at a time. */
#ifndef MINIGPT_TESTS_MEMORY_TABLE_H
#define MINIGPT_TESTS_MEMORY_TABLE_H

#include "series/history.h"

typedef struct memory_table {
    const char *text;
    size_t size, piece, given;
    cli_table table;
    cli_history history;
} memory_table;

static inline mgpt_status read_piece(void *user, const char **bytes, size_t *size) {
    memory_table *self = user;
    *bytes = self->text + self->given;
    *size = self->size - self->given < self->piece ? self->size - self->given : self->piece;
    self->given += *size;
    return MGPT_OK;
}

static inline mgpt_status open_memory_table(mgpt_context *context, cli_table_options options, memory_table *self) {
    return cli_table_open(context, (cli_source){"t.csv", read_piece, self, NULL}, &options, &self->table);
}

static inline mgpt_status read_memory_table(mgpt_context *context, cli_table_options options, memory_table *self) {
    MGPT_TRY(open_memory_table(context, options, self));
    return cli_read_history(context, &self->table, &self->history);
}

static inline void close_memory_table(memory_table *self) {
    cli_release_history(&self->history);
    cli_table_close(&self->table);
}

#endif
