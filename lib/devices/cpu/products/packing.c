#include "devices/cpu/products/packing.h"

#include "core/dtype.h"
#include "core/sizes.h"

#include <string.h>

/* Words move in squares of four lines by four, which any CPU's vectors hold. */
enum { WORD = sizeof(uint32_t), SIDE = 4, LARGEST_BLOCK = MGI_GROUP * sizeof(uint16_t) };
enum { CACHE_LINE = 64, FETCH_AHEAD = 8192 };
typedef uint32_t four_words __attribute__((vector_size(SIDE * WORD)));

#ifdef __clang__
#define shuffle(a, b, ...) __builtin_shufflevector(a, b, __VA_ARGS__)
#else
#define shuffle(a, b, ...) __builtin_shuffle(a, b, (four_words){__VA_ARGS__})
#endif

/* The shape of a group of one type. */
typedef struct layout {
    size_t panel;
    size_t block, scale, words; /* A line's part has `block` bytes: `scale` bytes, and then `words` words. */
    uint32_t flip;
} layout;

static layout layout_for(size_t panel, size_t block, uint32_t flip) {
    return (layout){panel, block, block % WORD, block / WORD, flip};
}

static layout layout_of(const mgi_microkernels *set, mgpt_dtype dtype) {
    return layout_for(set->panel, mgpt_dtype_bytes(dtype, MGI_GROUP), dtype == MGPT_Q8_0 ? set->q8_flip : 0);
}

/* Packs `groups` blocks of each of four lines, which are `stride` bytes apart, as the panel's lines from `lane` on. */
static inline __attribute__((always_inline)) void pack_blocks(layout shape, char *group, size_t lane, const char *lines,
                                                              size_t stride, size_t groups) {
    const size_t word_row = shape.panel * WORD;
    uintptr_t ahead = (uintptr_t)lines + FETCH_AHEAD; /* Lines usually follow one another, and come from memory. */
    for (; groups > 0;
         groups--, group += shape.panel * shape.block, lines += shape.block, ahead += SIDE * shape.block) {
        /* NOLINTNEXTLINE(performance-no-int-to-ptr): the address may lie past the end. */
        for (size_t at = 0; at < SIDE * shape.block; at += CACHE_LINE) __builtin_prefetch((void *)(ahead + at), 0, 2);
        for (size_t word = 0; word < shape.words; word += SIDE) {
            four_words in[SIDE];
            for (size_t i = 0; i < SIDE; i++)
                memcpy(&in[i], lines + i * stride + shape.scale + word * WORD, sizeof *in);
            const four_words a = shuffle(in[0], in[2], 0, 4, 1, 5), b = shuffle(in[1], in[3], 0, 4, 1, 5);
            const four_words c = shuffle(in[0], in[2], 2, 6, 3, 7), d = shuffle(in[1], in[3], 2, 6, 3, 7);
            const four_words out[SIDE] = {
                shuffle(a, b, 0, 4, 1, 5) ^ shape.flip, shuffle(a, b, 2, 6, 3, 7) ^ shape.flip,
                shuffle(c, d, 0, 4, 1, 5) ^ shape.flip, shuffle(c, d, 2, 6, 3, 7) ^ shape.flip};
            for (size_t i = 0; i < SIDE; i++) memcpy(group + (word + i) * word_row + lane * WORD, &out[i], sizeof *out);
        }
        for (size_t i = 0; i < SIDE && shape.scale; i++)
            memcpy(group + shape.words * word_row + (lane + i) * sizeof(uint16_t), lines + i * stride,
                   sizeof(uint16_t));
    }
}

/* Mapped weights go through here for every token, so each size of block gets loops with constant bounds. */
static __attribute__((noinline)) void pack_lines(layout shape, char *group, size_t lane, const char *lines,
                                                 size_t stride, size_t groups) {
    if (shape.block == sizeof(q8_block)) {
        pack_blocks(layout_for(shape.panel, sizeof(q8_block), shape.flip), group, lane, lines, stride, groups);
    } else if (shape.block == sizeof(q4_block)) {
        pack_blocks(layout_for(shape.panel, sizeof(q4_block), 0), group, lane, lines, stride, groups);
    } else {
        pack_blocks(shape, group, lane, lines, stride, groups);
    }
}

static void unpack_block(layout shape, const char *group, size_t lane, char *block) {
    if (shape.scale)
        memcpy(block, group + shape.words * shape.panel * WORD + lane * sizeof(uint16_t), sizeof(uint16_t));
    for (size_t i = 0; i < shape.words; i++) {
        uint32_t word;
        memcpy(&word, group + (i * shape.panel + lane) * WORD, WORD);
        word ^= shape.flip;
        memcpy(block + shape.scale + i * WORD, &word, WORD);
    }
}

static size_t packed_bytes(const mgpt_buffer *buffer) {
    return mgpt_dtype_bytes(buffer->packed.dtype, buffer->packed.rows * buffer->packed.cols);
}

void mgi_read_unpacked(const mgi_microkernels *set, const mgpt_buffer *buffer, size_t offset, size_t bytes, void *to) {
    const char *all = buffer->handle;
    char *out = to;
    const size_t end = offset + bytes, packed_end = size_min(end, packed_bytes(buffer));
    if (offset < packed_end) {
        const layout shape = layout_of(set, buffer->packed.dtype);
        const size_t groups = buffer->packed.cols / MGI_GROUP;
        size_t line = offset / shape.block / groups, group = offset / shape.block % groups, skip = offset % shape.block;
        while (offset < packed_end) {
            const size_t lane = line & (shape.panel - 1), now = size_min(shape.block - skip, packed_end - offset);
            char block[LARGEST_BLOCK];
            const bool is_whole = now == shape.block;
            unpack_block(shape, all + ((line - lane) * groups + group * shape.panel) * shape.block, lane,
                         is_whole ? out : block);
            if (!is_whole) memcpy(out, block + skip, now);
            out += now, offset += now, skip = 0;
            if (++group == groups) group = 0, line++;
        }
    }
    memcpy(out, all + offset, end - offset);
}

mgpt_status mgi_pack_in_place(const mgi_microkernels *set, mgpt_tensor weights) {
    if (weights.cols % MGI_GROUP != 0 || weights.rows < set->panel) return MGPT_OK;
    const size_t bytes = mgpt_dtype_bytes(weights.dtype, set->panel * weights.cols), panels = weights.rows / set->panel;
    char *panel = mgpt_allocate(weights.buffer->context, 1, bytes);
    if (!panel) return MGPT_ERROR_MEMORY;
    for (size_t i = 0; i < panels; i++) {
        mgi_make_panel(set, &weights, (mgi_panel_place){i * set->panel, 0, weights.cols}, panel);
        memcpy((char *)weights.buffer->handle + i * bytes, panel, bytes);
    }
    weights.buffer->packed = mgpt_rows(weights, 0, panels * set->panel);
    mgpt_free(panel);
    return MGPT_OK;
}

mgpt_status mgi_unpack_in_place(const mgi_microkernels *set, mgpt_buffer *buffer) {
    const size_t bytes = mgpt_dtype_bytes(buffer->packed.dtype, set->panel * buffer->packed.cols);
    char *lines = mgpt_allocate(buffer->context, 1, bytes);
    if (!lines) return MGPT_ERROR_MEMORY;
    for (size_t at = 0; at < packed_bytes(buffer); at += bytes) {
        mgi_read_unpacked(set, buffer, at, bytes, lines);
        memcpy((char *)buffer->handle + at, lines, bytes);
    }
    buffer->packed = mgpt_absent();
    mgpt_free(lines);
    return MGPT_OK;
}

mgi_ready_panels mgi_find_panels(const mgi_microkernels *set, const mgpt_tensor *weights, mgi_panel_place place) {
    const mgpt_tensor *packed = &weights->buffer->packed;
    const mgi_ready_panels none = {NULL, 0, 0};
    if (!packed->buffer || weights->stride != packed->cols || weights->dtype != packed->dtype) return none;
    const size_t start = weights->offset + place.first;
    const size_t line = start / packed->cols + place.line, first = start % packed->cols;
    const bool is_aligned = line % set->panel == 0 && (first | place.depth) % MGI_GROUP == 0;
    if (line >= packed->rows || !is_aligned || first + place.depth > packed->cols) return none;
    const size_t offset = mgpt_dtype_bytes(packed->dtype, line * packed->cols + first * set->panel);
    return (mgi_ready_panels){(const char *)weights->buffer->handle + offset, (packed->rows - line) / set->panel,
                              mgpt_dtype_bytes(packed->dtype, set->panel * packed->cols)};
}

void mgi_make_panel(const mgi_microkernels *set, const mgpt_tensor *weights, mgi_panel_place place, char *panel) {
    const layout shape = layout_of(set, weights->dtype);
    const size_t lines = (weights->transposed ? weights->cols : weights->rows) - place.line;
    const size_t stride = mgpt_dtype_bytes(weights->dtype, weights->stride),
                 bytes = mgpt_dtype_bytes(weights->dtype, place.depth);
    const size_t start = mgpt_dtype_bytes(weights->dtype, weights->offset + place.first) + place.line * stride;
    const bool is_plain = start >= packed_bytes(weights->buffer);
    for (size_t lane = 0; lane < shape.panel; lane += SIDE) {
        const size_t whole = is_plain && lane + SIDE <= lines ? place.depth / MGI_GROUP : 0;
        if (whole)
            pack_lines(shape, panel, lane, (const char *)weights->buffer->handle + start + lane * stride, stride,
                       whole);
        for (size_t at = whole * shape.block; at < bytes; at += shape.block) { /* The edges, and views across panels. */
            char blocks[SIDE][LARGEST_BLOCK] = {{0}};
            for (size_t i = 0; i < SIDE && lane + i < lines; i++)
                mgi_read_unpacked(set, weights->buffer, start + (lane + i) * stride + at,
                                  size_min(shape.block, bytes - at), blocks[i]);
            pack_lines(shape, panel + at * shape.panel, lane, blocks[0], LARGEST_BLOCK, 1);
        }
    }
}
