/* Weights of low precision, in the order in which the microkernels read them.
 *
 * A line is a row as it is stored: one column of b, in y = x·Wᵀ. A panel holds several lines in groups of MGI_GROUP
 * terms. A group is the first 32-bit word of each line's block, then the second of each, and so on, and then the lines'
 * float16 scales if the type has any. That is the same bytes in another order, so a buffer can be packed in place. */
#ifndef MINIGPT_DEVICES_CPU_PRODUCTS_PACKING_H
#define MINIGPT_DEVICES_CPU_PRODUCTS_PACKING_H

#include "devices/cpu/products/microkernel.h"

#include <minigpt/device.h>

/* Packs the whole panels of a tensor that fills its buffer, and records them in the buffer's `packed`. */
mgpt_status mgi_pack_in_place(const mgi_microkernels *set, mgpt_tensor weights);
mgpt_status mgi_unpack_in_place(const mgi_microkernels *set, mgpt_buffer *buffer);

/* Copies bytes of a buffer as they would be if it were not packed. */
void mgi_read_unpacked(const mgi_microkernels *set, const mgpt_buffer *buffer, size_t offset, size_t bytes, void *to);

/* A panel's worth of lines from `line` on, and `depth` elements of each from `first` on, which starts a block. */
typedef struct mgi_panel_place {
    size_t line, first, depth;
} mgi_panel_place;

/* Panels that lie ready in a buffer, for successive lines. */
typedef struct mgi_ready_panels {
    const char *first;
    size_t count, stride; /* `stride` is the bytes from one to the next. */
} mgi_ready_panels;

/* That panel and those after it, as far as the buffer holds them ready. There may be none. */
mgi_ready_panels mgi_find_panels(const mgi_microkernels *set, const mgpt_tensor *weights, mgi_panel_place place);

/* Packs that panel. What lies past the tensor's last line, or past `depth` in the last group, has the value 0. */
void mgi_make_panel(const mgi_microkernels *set, const mgpt_tensor *weights, mgi_panel_place place, char *panel);

#endif
