/* From messages to the tokens of a session that is ready for the reply. Conversations and examples share this. */
#ifndef MINIGPT_GENERATE_TURNS_H
#define MINIGPT_GENERATE_TURNS_H

#include <minigpt/conversation.h>

/* Messages to lay out: the system prompts, and the turns that are to follow them. */
typedef struct mgi_turns {
    const mgpt_message *system, *turns;
    size_t system_count, turn_count;
    bool think;
} mgi_turns;

/* Takes the messages at the start with the role "system" as the system prompts. */
mgi_turns mgi_split_turns(const mgpt_message *messages, size_t count, bool think);

/* The number of tokens that they come to, with the start of the reply. */
mgpt_status mgi_count_turns(const mgpt_session *session, mgi_turns turns, size_t *tokens);

/* Gives the session those tokens, and pins the ones that come before the first turn's own words. */
mgpt_status mgi_set_turns(mgpt_session *session, mgi_turns turns);

/* The options of a reply: the caller's, with a reply's default length and with no prompt. */
mgpt_status mgi_reply_options(const mgpt_generate_options *given, bool think, mgpt_generate_options *options);

#endif
