/* Finds the season of a history that has no dates to tell it. */
#ifndef MINIGPT_SERIES_SEASON_H
#define MINIGPT_SERIES_SEASON_H

#include "series/scaling.h"

/* The number of rows after which the training and validation rows come closest to repeating, or 1 if they do not. */
size_t mgi_find_season(const mgi_strands *strands);

#endif
