/* A sequence of layers, each feeding the next. It describes a model, and its methods serve any layer that is a
 * chain of parts. */
#ifndef MINIGPT_SEQUENCE_H
#define MINIGPT_SEQUENCE_H

#include <minigpt/layer.h>

MGPT_BEGIN_DECLS

/** Makes an empty sequence, to add layers to and then make models from. */
MGPT_API mgpt_status mgpt_sequence_create(mgpt_context *context, mgpt_layer **sequence);

/** Frees a sequence from mgpt_sequence_create, with its parts. Models made from it have their own copy. */
MGPT_API void mgpt_sequence_destroy(mgpt_layer *sequence);

/** Adds an empty sequence inside another; mgpt_last_part then gives it. */
MGPT_API mgpt_status mgpt_add_sequence(mgpt_layer *parent, const char *name);

/** The methods of a sequence, for the vtable of a layer that is a chain of parts. */
MGPT_API mgpt_status mgpt_sequence_declare(mgpt_layer *layer, mgpt_shape input, mgpt_shape *output);
MGPT_API mgpt_status mgpt_sequence_plan(const mgpt_layer *layer, mgpt_plan *plan);
MGPT_API mgpt_status mgpt_sequence_forward(const mgpt_layer *layer, mgpt_run *run, mgpt_tensor x, mgpt_tensor y);
MGPT_API mgpt_status mgpt_sequence_calc_hidden_gradient(const mgpt_layer *layer, mgpt_run *run, mgpt_tensor x,
                                                        mgpt_tensor dy, mgpt_tensor dx);
MGPT_API mgpt_status mgpt_sequence_calc_delta_weights(const mgpt_layer *layer, mgpt_run *run, mgpt_tensor x,
                                                      mgpt_tensor dy);
MGPT_API mgpt_status mgpt_sequence_update_weights(const mgpt_layer *layer, mgpt_run *run, mgpt_optimizer *optimizer);

/** What lies between two parts: the input of part `index`, or its gradient, for `index` from 1. If the run has not kept
 *  it, the result is the absent tensor, which cannot be read, and mgpt_last_error says why. A run that trains keeps
 *  every input, and in MGPT_TRAIN_BY_METHOD every gradient. Other runs keep only the inputs of a model's last two
 *  parts. */
MGPT_API mgpt_tensor mgpt_sequence_value(const mgpt_layer *layer, const mgpt_run *run, size_t index);
MGPT_API mgpt_tensor mgpt_sequence_gradient(const mgpt_layer *layer, const mgpt_run *run, size_t index);

MGPT_END_DECLS

#endif
