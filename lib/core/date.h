/* The calendar, which comes from the operating system. */
#ifndef MINIGPT_CORE_DATE_H
#define MINIGPT_CORE_DATE_H

#include <minigpt/status.h>

typedef struct mgi_date {
    int year, month, day; /* The month and the day count from 1. */
    int hour, minute, second;
} mgi_date;

/* The date in the local time zone at `seconds` since 1970, or now if that is 0. */
mgpt_status mgi_os_local_date(int64_t seconds, mgi_date *date);

#endif
