/* Reads a table from memory, a few bytes at a time. */
#ifndef MINIGPT_TESTS_MEMORY_TABLE_H
#define MINIGPT_TESTS_MEMORY_TABLE_H

#include <minigpt/time_grid.h>

typedef struct memory_table {
    const char *text;
    size_t size, piece, given;
    mgpt_table *table;
    mgpt_time_grid *grid;
} memory_table;

static inline mgpt_status read_piece(void *user, const char **bytes, size_t *size) {
    memory_table *self = user;
    *bytes = self->text + self->given;
    *size = self->size - self->given < self->piece ? self->size - self->given : self->piece;
    self->given += *size;
    return MGPT_OK;
}

static inline mgpt_status open_memory_table(mgpt_context *context, mgpt_table_options options, memory_table *self) {
    const mgpt_table_source source = {"t.csv", .read = read_piece, .user = self};
    return mgpt_table_open(context, source, &options, &self->table);
}

static inline mgpt_status read_memory_table(mgpt_context *context, mgpt_table_options options, memory_table *self) {
    MGPT_TRY(open_memory_table(context, options, self));
    return mgpt_time_grid_read(self->table, &self->grid);
}

static inline void close_memory_table(memory_table *self) {
    mgpt_time_grid_destroy(self->grid);
    mgpt_table_destroy(self->table);
}

#endif
