#include "generate/transcript.h"

#include "core/utf8.h"

#include <string.h>

mgpt_status mgi_stops_init(mgpt_context *context, const char *const *strings, size_t count, bool newline,
                           mgi_stops *self) {
    MGPT_REQUIRE(count <= MGPT_MAX_STOPS, "there are %zu stop strings, and the limit is %d", count, MGPT_MAX_STOPS);
    if (count > 0) self->bytes = mgpt_allocate(context, count, MGPT_MAX_STOP_SIZE);
    if (count > 0 && !self->bytes) return MGPT_ERROR_MEMORY;
    for (size_t i = 0; i < count; i++) {
        const char *stop = strings ? strings[i] : NULL;
        const size_t size = stop ? strlen(stop) : 0;
        MGPT_REQUIRE(size >= 1 && size <= MGPT_MAX_STOP_SIZE, "a stop string has %zu bytes; it must have from 1 to %d",
                     size, MGPT_MAX_STOP_SIZE);
        MGPT_REQUIRE(mgpt_utf8_check(stop, size, 0) == MGPT_OK, "in a stop string, %s", mgpt_last_error());
        self->strings[self->count++] = (mgpt_bytes){memcpy(self->bytes + i * MGPT_MAX_STOP_SIZE, stop, size), size};
    }
    if (newline) self->strings[self->count++] = (mgpt_bytes){"\n", 1};
    return MGPT_OK;
}

void mgi_stops_free(mgi_stops *self) { mgpt_free(self->bytes); }

/* Moves the characters that are finished to the text, with U+FFFD for each byte that belongs to none. */
static mgpt_status take_characters(mgpt_context *context, mgi_transcript *self) {
    char *bytes = self->unfinished.items;
    const size_t finished = mgi_utf8_finished(bytes, self->unfinished.count);
    for (size_t at = 0; at < finished;) {
        int32_t character;
        const size_t size = mgi_utf8_read(bytes + at, finished - at, &character);
        MGPT_TRY(mgi_array_append(context, &self->text, size ? bytes + at : "\xEF\xBF\xBD", size ? size : 3, 1));
        at += size ? size : 1;
    }
    self->unfinished.count -= finished;
    memmove(bytes, bytes + finished, self->unfinished.count);
    return MGPT_OK;
}

/* The longest stop string that the text ends with, or SIZE_MAX. */
static size_t find_stop(const mgi_stops *stops, const char *text, size_t size) {
    size_t found = SIZE_MAX, longest = 0;
    for (size_t i = 0; i < stops->count; i++) {
        const mgpt_bytes stop = stops->strings[i];
        if (stop.size <= longest || stop.size > size || memcmp(text + size - stop.size, stop.data, stop.size) != 0) {
            continue;
        }
        found = i;
        longest = stop.size;
    }
    return found;
}

mgpt_status mgi_transcript_append(mgpt_context *context, mgi_transcript *self, const mgi_stops *stops,
                                  const char *bytes, size_t size, size_t *stop) {
    size_t searched = self->text.count;
    MGPT_TRY(mgi_array_append(context, &self->unfinished, bytes, size, 1));
    MGPT_TRY(take_characters(context, self));
    for (*stop = SIZE_MAX; *stop == SIZE_MAX && searched < self->text.count;) {
        *stop = find_stop(stops, self->text.items, ++searched);
    }
    if (*stop != SIZE_MAX) self->text.count = searched - stops->strings[*stop].size;
    MGPT_TRY(mgi_array_reserve(context, &self->text, self->text.count + 1, 1));
    ((char *)self->text.items)[self->text.count] = '\0';
    return MGPT_OK;
}

static bool starts_a_stop(const mgi_stops *stops, const char *text, size_t size) {
    for (size_t i = 0; stops && i < stops->count; i++) {
        if (size < stops->strings[i].size && memcmp(text, stops->strings[i].data, size) == 0) return true;
    }
    return false;
}

mgpt_bytes mgi_transcript_release(mgi_transcript *self, const mgi_stops *stops) {
    const char *text = mgi_transcript_text(self);
    const size_t from = self->released, size = self->text.count;
    while (self->released < size && !starts_a_stop(stops, text + self->released, size - self->released)) {
        self->released++;
    }
    return (mgpt_bytes){text + from, self->released - from};
}

void mgi_transcript_free(mgi_transcript *self) {
    mgpt_free(self->text.items);
    mgpt_free(self->unfinished.items);
}
