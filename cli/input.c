#include "input.h"

#include "system.h"

#include <minigpt/tokenizer.h>

#include <errno.h>
#include <iconv.h>
#include <string.h>

enum { CHUNK_BYTES = 1 << 16 };

struct cli_reader {
    const char *name, *encoding;
    int descriptor;
    iconv_t converter; /* Only with an encoding. */
    size_t offset;     /* In the input, of raw[0]. */
    size_t raw_size;   /* Bytes that wait to be converted. */
    char raw[CHUNK_BYTES], converted[4 * CHUNK_BYTES];
};

mgpt_status cli_buffer_append(mgpt_context *context, cli_buffer *buffer, const char *bytes, size_t size) {
    if (buffer->size + size >= buffer->capacity) {
        const size_t capacity = buffer->capacity + buffer->capacity / 2 + size + 1;
        char *larger = mgpt_reallocate(context, buffer->bytes, capacity, 1);
        if (!larger) return MGPT_ERROR_MEMORY;
        buffer->bytes = larger;
        buffer->capacity = capacity;
    }
    memcpy(buffer->bytes + buffer->size, bytes, size);
    buffer->size += size;
    buffer->bytes[buffer->size] = '\0';
    return MGPT_OK;
}

static bool is_standard_input(const char *path) { return strcmp(path, "-") == 0; }

const char *cli_input_name(const char *path) { return is_standard_input(path) ? "standard input" : path; }

static mgpt_status open_parts(cli_reader *reader, const char *path, const char *encoding) {
    reader->name = cli_input_name(path);
    reader->descriptor = cli_handle_open(is_standard_input(path) ? NULL : path);
    if (reader->descriptor < 0) return MGPT_FAIL(MGPT_ERROR_IO, "cannot open %s: %s", reader->name, strerror(errno));
    if (!encoding) return MGPT_OK;
    reader->converter = iconv_open("UTF-8", encoding);
    MGPT_REQUIRE(
        (intptr_t)reader->converter != -1,
        "--encoding '%s' is unknown; it takes iconv's names, which `iconv --list` gives, and not Python's: "
        "write latin1, windows-1252 or utf-16, and leave the flag out for UTF-8, with a byte-order mark or not",
        encoding);
    reader->encoding = encoding;
    return MGPT_OK;
}

mgpt_status cli_reader_open(mgpt_context *context, const char *path, const char *encoding, cli_reader **reader) {
    cli_reader *self = mgpt_allocate(context, 1, sizeof *self);
    if (!self) return MGPT_ERROR_MEMORY;
    const mgpt_status status = open_parts(self, path, encoding);
    if (status != MGPT_OK) cli_reader_close(self);
    *reader = status == MGPT_OK ? self : NULL;
    return status;
}

void cli_reader_close(cli_reader *reader) {
    if (!reader) return;
    if (reader->descriptor >= 0) cli_handle_close(reader->descriptor);
    if (reader->encoding) iconv_close(reader->converter);
    mgpt_free(reader);
}

bool cli_has_input(const cli_reader *reader, double seconds) { return cli_handle_wait(reader->descriptor, seconds); }

/* Adds to the raw bytes. It waits in short spells, since Ctrl-C may be delivered to another thread. */
static mgpt_status read_raw(cli_reader *reader, size_t *count) {
    *count = 0;
    while (!cli_interrupted()) {
        if (!cli_has_input(reader, 0.1)) continue;
        const ptrdiff_t got =
            cli_handle_read(reader->descriptor, reader->raw + reader->raw_size, CHUNK_BYTES - reader->raw_size);
        if (got < 0) return MGPT_FAIL(MGPT_ERROR_IO, "cannot read %s: %s", reader->name, strerror(errno));
        *count = (size_t)got;
        break;
    }
    return MGPT_OK;
}

/* Converts the whole characters among the raw bytes, and keeps the rest. */
static mgpt_status convert(cli_reader *reader, bool at_end, size_t *size) {
    char *from = reader->raw;
    char *to = reader->converted;
    size_t room = sizeof reader->converted;
    const bool stuck = iconv(reader->converter, &from, &reader->raw_size, &to, &room) == (size_t)-1;
    reader->offset += (size_t)(from - reader->raw);
    if (stuck && errno != E2BIG && (errno != EINVAL || at_end)) {
        return MGPT_FAIL(MGPT_ERROR_FORMAT, "%s is not %s at offset %zu; give --encoding the one that it was saved in",
                         reader->name, reader->encoding, reader->offset);
    }
    /* An encoding with combining marks holds its last letter back until it is flushed. */
    if (at_end && !stuck) iconv(reader->converter, NULL, NULL, &to, &room);
    memmove(reader->raw, from, reader->raw_size);
    *size = (size_t)(to - reader->converted);
    return MGPT_OK;
}

mgpt_status cli_read(cli_reader *reader, const char **bytes, size_t *size) {
    *bytes = reader->encoding ? reader->converted : reader->raw;
    if (!reader->encoding) return read_raw(reader, size);
    size_t count = 0;
    *size = 0;
    do {
        MGPT_TRY(read_raw(reader, &count));
        reader->raw_size += count;
        if (!cli_interrupted()) MGPT_TRY(convert(reader, count == 0, size));
    } while (*size == 0 && count > 0);
    return MGPT_OK;
}

static mgpt_status gather(mgpt_context *context, cli_reader *reader, cli_buffer *whole) {
    size_t count = 0;
    do {
        const char *bytes = NULL;
        MGPT_TRY(cli_read(reader, &bytes, &count));
        MGPT_TRY(cli_buffer_append(context, whole, bytes, count));
    } while (count > 0);
    return MGPT_OK;
}

mgpt_status cli_read_all(mgpt_context *context, const char *path, const char *encoding, char **text, size_t *size) {
    cli_reader *reader = NULL;
    *text = NULL;
    *size = 0;
    MGPT_TRY(cli_reader_open(context, path, encoding, &reader));
    cli_buffer whole = {0};
    const mgpt_status status = gather(context, reader, &whole);
    cli_reader_close(reader);
    if (status == MGPT_OK) {
        *text = whole.bytes;
        *size = whole.size;
    } else {
        mgpt_free(whole.bytes);
    }
    return status;
}

mgpt_status cli_check_text(const char *text, size_t size) {
    /* A zero byte is valid UTF-8, but in a text it is the sign of UTF-16. */
    const char *zero = memchr(text, '\0', size);
    if (zero) mgpt_set_error("the text has a zero byte at offset %zu, as UTF-16 would", (size_t)(zero - text));
    return zero || mgpt_utf8_check(text, size, 0) != MGPT_OK ? cli_suggest_encoding() : MGPT_OK;
}

mgpt_status cli_suggest_encoding(void) {
    return MGPT_FAIL(MGPT_ERROR_FORMAT, "%s; name its encoding with --encoding, such as latin1, windows-1251 or utf-16",
                     mgpt_last_error());
}
