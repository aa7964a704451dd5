/* Turns what a writer has collected into a file's bytes. They are produced twice, for the checksum and for their
 * destination, so that nothing large is held and the destination may be a pipe. */
#include "core/checks.h"
#include "core/sizes.h"
#include "formats/checksum.h"
#include "formats/model_file.h"

/* Elements that move at once: few enough to stay in cache, and whole blocks of every type. */
enum { CHUNK = 1 << 16 };

typedef struct layout {
    mgpt_context *context;
    const mgpt_input *input;        /* As in the writer. */
    mgi_stored_tensor *tensors;     /* As the file has them, in its order. */
    const mgi_file_entry **entries; /* Where each one's values are. */
    size_t count, header_size, file_size;
    char *header;
    void *fetched, *converted; /* Room for a chunk each. */
    bool checked;              /* Whether the first pass has found every weight finite. */
} layout;

static mgi_stored_tensor as_saved(const mgi_stored_tensor *tensor, size_t blocks, mgpt_dtype quantization) {
    mgi_matrix matrix;
    if (quantization == MGPT_F32 || mgi_is_attachment(tensor->name) || !mgi_stored_as_matrix(tensor, &matrix))
        return *tensor;
    matrix.dtype = mgi_quantized_type(tensor->name, blocks, matrix, quantization);
    return mgi_stored_from_matrix(tensor->name, matrix);
}

/* The format allows no padding. Putting the roundest sizes first aligns every tensor as well as its size allows. */
static void arrange(const mgpt_file_writer *writer, mgpt_dtype quantization, layout *file) {
    const mgi_file_entry *entries = writer->entries.items;
    size_t blocks = 0;
    for (size_t i = 0; i < writer->entries.count; i++)
        blocks = size_max(blocks, mgi_blocks_up_to(entries[i].stored.name));
    for (size_t alignment = MGI_FILE_ALIGNMENT; alignment > 0; alignment /= 2) {
        for (size_t i = 0; i < writer->entries.count; i++) {
            const mgi_stored_tensor tensor = as_saved(&entries[i].stored, blocks, quantization);
            const size_t capped = tensor.bytes.size | MGI_FILE_ALIGNMENT;
            if (capped % (2 * alignment) != alignment) continue;
            file->entries[file->count] = &entries[i];
            file->tensors[file->count++] = tensor;
            file->file_size += tensor.bytes.size;
        }
    }
}

/* The next chunk of `tensor`, from element `first`: whole rows, or a part of one long row. */
static mgpt_tensor chunk_of(mgpt_tensor tensor, size_t first) {
    const size_t row = first / tensor.cols, col = first % tensor.cols;
    if (tensor.cols <= CHUNK) return mgpt_rows(tensor, row, size_min(CHUNK / tensor.cols, tensor.rows - row));
    return mgpt_cols(mgpt_rows(tensor, row, 1), col, size_min(CHUNK, tensor.cols - col));
}

static mgpt_status produce_tensor(const layout *file, size_t index, mgi_sink sink) {
    const mgi_file_entry *entry = file->entries[index];
    mgi_matrix from, to;
    if (!mgi_stored_as_matrix(&entry->stored, &from) || !mgi_stored_as_matrix(&file->tensors[index], &to))
        return mgi_input_send(file->input, entry->stored.bytes, sink);

    for (size_t first = 0, count = 0; first < from.rows * from.cols; first += count) {
        const void *values = file->fetched;
        if (mgpt_present(entry->source)) {
            const mgpt_tensor chunk = chunk_of(entry->source, first);
            count = chunk.rows * chunk.cols;
            MGPT_TRY(mgpt_tensor_read(chunk, file->fetched));
        } else {
            count = size_min(CHUNK, from.rows * from.cols - first);
            MGPT_TRY(mgi_input_copy(file->input, mgi_matrix_bytes(mgi_matrix_part(from, first, count)), file->fetched));
        }
        if (!file->checked && !mgi_is_attachment(entry->stored.name))
            MGPT_TRY(mgi_check_weights_finite(entry->stored.name, from.dtype, values, count));
        if (to.dtype != from.dtype) {
            MGPT_TRY(mgi_convert_matrix(file->context, (mgi_matrix){from.dtype, 1, count, values}, to.dtype,
                                        file->converted));
            values = file->converted;
        }
        MGPT_TRY(sink.write(sink.user, values, mgpt_dtype_bytes(to.dtype, count)));
    }
    return MGPT_OK;
}

static mgpt_status produce(const void *user, mgi_sink sink) {
    const layout *file = user;
    MGPT_TRY(sink.write(sink.user, file->header, file->header_size));
    for (size_t i = 0; i < file->count; i++) MGPT_TRY(produce_tensor(file, i, sink));
    return MGPT_OK;
}

static mgpt_status lay_out(const mgpt_file_writer *writer, const mgpt_save_options *options, layout *file) {
    MGPT_REQUIRE(writer, "the file writer is NULL");
    MGPT_TRY(mgi_failure_repeat(&writer->failure));
    MGPT_TRY(MGI_CHECK_RESERVED(options));
    mgpt_dtype quantization = MGPT_F32;
    if (options) MGPT_TRY(mgi_quantization_of(options->quantize, options->bits, &quantization));
    MGPT_REQUIRE(quantization == MGPT_F32 || !mgi_has_value(writer->metadata, MGI_STEPS_NAME),
                 "a file with training state cannot be quantized; save it as it is, and then export it");
    mgpt_context *context = file->context = writer->context;
    file->input = writer->input;
    file->tensors = mgpt_allocate(context, writer->entries.count + 1, sizeof *file->tensors);
    file->entries = mgpt_allocate(context, writer->entries.count + 1, sizeof *file->entries);
    file->fetched = mgpt_allocate(context, CHUNK, sizeof(double));
    file->converted = mgpt_allocate(context, CHUNK, sizeof(float));
    if (!file->tensors || !file->entries || !file->fetched || !file->converted) return MGPT_ERROR_MEMORY;
    arrange(writer, quantization, file);
    MGPT_TRY(mgi_safetensors_header(context, writer->metadata, file->tensors, file->count, &file->header,
                                    &file->header_size));
    file->file_size += file->header_size;
    MGPT_TRY(mgi_checksum_stamp(file->header, produce, file));
    file->checked = true;
    return MGPT_OK;
}

static void clear(layout *file) {
    mgpt_free(file->tensors);
    mgpt_free(file->entries);
    mgpt_free(file->header);
    mgpt_free(file->fetched);
    mgpt_free(file->converted);
}

static mgpt_status write_to_memory(void *user, const void *data, size_t size) {
    char **end = user;
    if (size) memcpy(*end, data, size);
    *end += size;
    return MGPT_OK;
}

static mgpt_status produce_in_memory(mgpt_context *context, const layout *file, void **data, size_t *size) {
    char *start = mgpt_allocate(context, file->file_size, 1), *end = start;
    if (!start) return MGPT_ERROR_MEMORY;
    const mgpt_status status = produce(file, (mgi_sink){write_to_memory, &end});
    if (status != MGPT_OK) {
        mgpt_free(start);
        return status;
    }
    *data = start;
    *size = file->file_size;
    return MGPT_OK;
}

mgpt_status mgpt_file_save_to_memory(const mgpt_file_writer *writer, const mgpt_save_options *options, void **data,
                                     size_t *size) {
    MGPT_REQUIRE(data && size, "saving to memory needs places for the bytes and their size");
    layout file = {0};
    mgpt_status status = lay_out(writer, options, &file);
    if (status == MGPT_OK) status = produce_in_memory(writer->context, &file, data, size);
    clear(&file);
    return status;
}

static mgpt_status save_as_c(const mgpt_file_writer *writer, const char *path, const mgpt_save_options *options) {
    void *data = NULL;
    size_t size = 0;
    MGPT_TRY(mgpt_file_save_to_memory(writer, options, &data, &size));
    const mgpt_status status = mgpt_write_c_array(writer->context, path, options->c_array, (mgpt_bytes){data, size});
    mgpt_free(data);
    return status;
}

static mgpt_status write_to_output(void *output, const void *data, size_t size) {
    return mgpt_output_write(output, data, size);
}

mgpt_status mgpt_file_save(const mgpt_file_writer *writer, const char *path, const mgpt_save_options *options) {
    if (options && options->c_array) return save_as_c(writer, path, options);
    layout file = {0};
    mgpt_output *output = NULL;
    mgpt_status status = lay_out(writer, options, &file);
    if (status == MGPT_OK) status = mgpt_output_create(writer->context, path, &output);
    if (status == MGPT_OK) status = produce(&file, (mgi_sink){write_to_output, output});
    if (status == MGPT_OK) status = mgpt_output_commit(output);
    mgpt_output_destroy(output);
    clear(&file);
    return status;
}
