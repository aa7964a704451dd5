/* libminigpt: trains and runs small GPTs and MLPs. This header includes all the others. */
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
