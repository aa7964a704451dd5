/* libminigpt trains, fine-tunes and runs small GPTs and MLPs. This header includes the whole API, which has three
 * levels.
 *
 * Everything starts from a context (context.h), which owns the threads and the memory. A call that can fail returns a
 * status, and mgpt_last_error() then says why (status.h). An option that is left at zero takes its default.
 *
 * 1. Jobs do a whole task in a call or two, and are all that most programs need.
 *
 *     training.h       mgpt_train learns a text or examples, from nothing or from a pretrained model.
 *     exchange.h       mgpt_language_model_open reads our files and Hugging Face folders; other calls export.
 *     generate.h       mgpt_generate continues a prompt. session.h does it one token at a time.
 *     conversation.h   A chat keeps its KV cache between turns. constraint.h makes an answer obey a JSON schema.
 *     predictor.h      A predictor learns classes or numbers from a table, and labels new rows.
 *     embedder.h       An embedder turns texts into vectors, for search.
 *     forecaster.h     A forecaster fits a history, and predicts many rows ahead.
 *     learner.h        A learner takes a series row by row, and raises alarms.
 *
 * 2. Models are for a network or a training loop of your own.
 *
 *     layers.h, gpt.h  Add layers to a sequence, or take a whole GPT or MLP. model.h gives them weights.
 *     trainer.h        A trainer takes one step on one batch, on all the threads, with an optimizer (optimizer.h).
 *     run.h            A run holds one batch's activations, and lets you call the four methods of a step by hand.
 *     stream.h         A stream is a KV cache, with which a model continues a sequence.
 *     file.h           Any model goes into one safetensors file.
 *     tokenizer.h      A tokenizer turns text into ids, and chat.h does so for a conversation.
 *     corpus.h         A corpus holds a training text as ids. table.h reads the rows of a CSV file.
 *
 * 3. Extension points are vtables that you fill in.
 *
 *     layer.h          A layer is forward, calc_hidden_gradient, calc_delta_weights and update_weights, written with
 *                      the operations of ops.h. gradcheck.h tests it against finite differences.
 *     optimizer.h      An optimizer says how a gradient moves a weight.
 *     device.h         A device carries out the operations. Include it, opencl.h and mpi.h yourself. */
#ifndef MINIGPT_MINIGPT_H
#define MINIGPT_MINIGPT_H

#include <minigpt/chat.h>
#include <minigpt/constraint.h>
#include <minigpt/context.h>
#include <minigpt/conversation.h>
#include <minigpt/corpus.h>
#include <minigpt/embedder.h>
#include <minigpt/examples.h>
#include <minigpt/exchange.h>
#include <minigpt/file.h>
#include <minigpt/forecaster.h>
#include <minigpt/generate.h>
#include <minigpt/gpt.h>
#include <minigpt/gradcheck.h>
#include <minigpt/io.h>
#include <minigpt/language_model.h>
#include <minigpt/layer.h>
#include <minigpt/layers.h>
#include <minigpt/learner.h>
#include <minigpt/model.h>
#include <minigpt/ops.h>
#include <minigpt/optimizer.h>
#include <minigpt/predictor.h>
#include <minigpt/random.h>
#include <minigpt/run.h>
#include <minigpt/sequence.h>
#include <minigpt/session.h>
#include <minigpt/snapshot.h>
#include <minigpt/status.h>
#include <minigpt/stream.h>
#include <minigpt/table.h>
#include <minigpt/tensor.h>
#include <minigpt/time_grid.h>
#include <minigpt/tokenizer.h>
#include <minigpt/trainer.h>
#include <minigpt/training.h>

#endif
