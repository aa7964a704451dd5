/* The model file: any model's layers and weights in safetensors, with whatever its owner attaches.
 * docs/file-format.md describes the format. */
#ifndef MINIGPT_FILE_H
#define MINIGPT_FILE_H

#include <minigpt/io.h>
#include <minigpt/optimizer.h>
#include <minigpt/snapshot.h>

MGPT_BEGIN_DECLS

/** The format that this library writes. It reads every version up to this one. */
enum { MGPT_FILE_VERSION = 1 };

typedef struct mgpt_save_options {
    /** Stores matrices as Q8_0, in about a quarter of the space. Vectors, tables of positions, adapters, and matrices
     *  whose rows are not a multiple of MGPT_Q8_BLOCK stay as they are. Not for a file that holds training state. */
    bool quantize;
    /** Writes the file as C source that defines an array of this name, as mgpt_write_c_array does. */
    const char *c_array;
    /** With `quantize`, the bits of a weight: 8, or 4 for Q4_0. Embeddings and the head always keep 8. Default: 8. */
    unsigned bits;
    MGPT_RESERVED;
} mgpt_save_options;

typedef struct mgpt_load_options {
    bool skip_checksum; /**< Saves a pass over the file, and leaves damage to it unnoticed. */
    /** Uses a large file's weights where they lie, so that loading is quicker and processes share their memory. While
     *  the model lives, the file may then be deleted or renamed over, but if it is overwritten in place, as `cp` does,
     *  the model changes or the process is killed by SIGBUS. Quantized weights also run more slowly. By default the
     *  model has a copy, and no longer depends on the file. */
    bool map;
    bool quantize; /**< Quantizes the matrices as they are loaded, just as mgpt_save_options would. */
    unsigned bits; /**< With `quantize`, the bits of a weight: 8 or 4. Default: 8. */
    MGPT_RESERVED;
} mgpt_load_options;

/* ---- A model alone ---- */

/** Writes the model to `path`, replacing it atomically: after a failure or a crash the old file is intact.
 *  May be called while other threads read the model.
 *  @return MGPT_ERROR_NUMERIC, having written nothing, if a weight is a NaN or an infinity. */
MGPT_API mgpt_status mgpt_model_save(const mgpt_model *model, const char *path, const mgpt_save_options *options);

/** Rebuilds a saved model. Layer types of the program's own must be among the context's `layer_types`.
 *  @return MGPT_ERROR_FORMAT for a damaged or foreign file; MGPT_ERROR_UNSUPPORTED for a newer version of the format,
 *  or for a layer type or a setting that is unknown here. */
MGPT_API mgpt_status mgpt_model_load(mgpt_context *context, const char *path, const mgpt_load_options *options,
                                     mgpt_model **model);

/* ---- Writing a model with attachments ----
 *
 * Names are UTF-8, and each is put once. Texts and numbers share one set of names; bytes and tensors share another.
 * Start a name with "training." if only a resume needs it: mgpt_file_export leaves those out.
 * After one `put` has failed, every later call on the writer fails, so it is enough to check the save. */

typedef struct mgpt_file_writer mgpt_file_writer;

/** `best` may be NULL. Otherwise its weights are the ones that loading gives, in place of the model's present ones.
 *  The writer copies no weights, so they must not change until it has saved. */
MGPT_API mgpt_status mgpt_file_writer_create(const mgpt_model *model, const mgpt_snapshot *best,
                                             mgpt_file_writer **writer);
MGPT_API void mgpt_file_writer_destroy(mgpt_file_writer *writer);

/** These copy the value into the header. A real number comes back with the same bits; it may be infinite or NaN. */
MGPT_API mgpt_status mgpt_file_put_text(mgpt_file_writer *writer, const char *name, const char *text);
MGPT_API mgpt_status mgpt_file_put_integer(mgpt_file_writer *writer, const char *name, uint64_t value);
MGPT_API mgpt_status mgpt_file_put_real(mgpt_file_writer *writer, const char *name, double value);

/** These do not copy: the memory must last until the writer has saved. */
MGPT_API mgpt_status mgpt_file_put_bytes(mgpt_file_writer *writer, const char *name, const void *data, size_t size);
MGPT_API mgpt_status mgpt_file_put_tensor(mgpt_file_writer *writer, const char *name, mgpt_tensor tensor);

/** Attaches what an exact resume needs: the optimizer's options, steps and moments and, if the writer was given `best`,
 *  the model's present weights. */
MGPT_API mgpt_status mgpt_file_put_training(mgpt_file_writer *writer, const mgpt_optimizer *optimizer);

/** Saves as mgpt_model_save does. */
MGPT_API mgpt_status mgpt_file_save(const mgpt_file_writer *writer, const char *path, const mgpt_save_options *options);

/** The same bytes in memory, whatever `c_array` says. Free `*data` with mgpt_free. */
MGPT_API mgpt_status mgpt_file_save_to_memory(const mgpt_file_writer *writer, const mgpt_save_options *options,
                                              void **data, size_t *size);

/* ---- Reading a model with attachments. Any number of threads may read one file. ---- */

typedef struct mgpt_file mgpt_file;

/** Checks the structure, the checksum and the version. A large file stays open until this object is destroyed, and its
 *  weights are read when they are asked for: if it has been overwritten in place by then, that is MGPT_ERROR_IO. */
MGPT_API mgpt_status mgpt_file_open(mgpt_context *context, const char *path, const mgpt_load_options *options,
                                    mgpt_file **file);

/** `data` must outlive the file and the models loaded from it, which use it in place if it is aligned. */
MGPT_API mgpt_status mgpt_file_open_memory(mgpt_context *context, const void *data, size_t size,
                                           const mgpt_load_options *options, mgpt_file **file);

/** The file may be destroyed before the models that were loaded from it. */
MGPT_API void mgpt_file_destroy(mgpt_file *file);

typedef struct mgpt_file_info {
    mgpt_context *context; /**< The context in which it was opened. */
    const char *name;      /**< What messages call it: the path, or "the model in memory". */
    mgpt_bytes bytes;      /**< The whole of its contents, as mgpt_input_open gives them. */
    uint64_t version;      /**< The version of the format in which it was written. */
    bool has_training;     /**< Whether mgpt_file_put_training went into it. */
    MGPT_RESERVED;
} mgpt_file_info;

MGPT_API mgpt_file_info mgpt_file_get_info(const mgpt_file *file);

/** Builds the model, with the same parameters frozen as when it was saved. */
MGPT_API mgpt_status mgpt_file_load_model(const mgpt_file *file, mgpt_model **model);

/** Whether anything is attached under this name. */
MGPT_API bool mgpt_file_has(const mgpt_file *file, const char *name);

/** Each fails with MGPT_ERROR_FORMAT if the attachment is missing, or of another kind or shape. Texts and bytes last as
 *  long as the file; bytes may have any alignment. */
MGPT_API mgpt_status mgpt_file_get_text(const mgpt_file *file, const char *name, const char **text);
MGPT_API mgpt_status mgpt_file_get_integer(const mgpt_file *file, const char *name, uint64_t *value);
MGPT_API mgpt_status mgpt_file_get_real(const mgpt_file *file, const char *name, double *value);
MGPT_API mgpt_status mgpt_file_get_bytes(const mgpt_file *file, const char *name, mgpt_bytes *bytes);
MGPT_API mgpt_status mgpt_file_get_tensor(const mgpt_file *file, const char *name, mgpt_tensor target);

/** The options of the optimizer that was saved. For a type of the program's own, set `options->type` beforehand. */
MGPT_API mgpt_status mgpt_file_get_optimizer_options(const mgpt_file *file, mgpt_optimizer_options *options);

/** Gives `model` its last weights, and its optimizer the steps and moments. To resume: load the model, which has the
 *  best weights; make its trainer; make a snapshot, which keeps those; and then call this. */
MGPT_API mgpt_status mgpt_file_restore_training(const mgpt_file *file, mgpt_model *model, mgpt_optimizer *optimizer);

/** Saves the file's model and attachments again, without the training state. */
MGPT_API mgpt_status mgpt_file_export(const mgpt_file *file, const char *path, const mgpt_save_options *options);

MGPT_END_DECLS

#endif
