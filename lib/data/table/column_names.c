#include "data/table/column_names.h"

#include "data/table/cells.h"

#include <string.h>

const char *const mgi_date_words[] = {"date",     "datetime", "timestamp", "epoch", "unixtime", "dtyyyymmdd",
                                      "yyyymmdd", "yyyymm",   "datum",     "fecha", NULL};
const char *const mgi_serial_words[] = {"id",     "idx",       "row",     "rownum",  "rowid", "seq", "sequence",
                                        "record", "recno",     "entry",   "counter", "index", "obs", "frame",
                                        "iter",   "iteration", "unnamed", "#",       NULL};
const char *const mgi_time_words[] = {"time",    "timestamp", "ts",     "date",   "at",
                                      "elapsed", "uptime",    "millis", "micros", NULL};
const char *const mgi_time_alone[] = {"time", NULL};
const char *const mgi_counter_words[] = {"time", "t",      "ts",   "ds",      "period", "no",     "nr",     "n", "i",
                                         "step", "sample", "tick", "elapsed", "uptime", "millis", "micros", "",  NULL};
const char *const mgi_step_words[] = {"ds", "period", "step", "timestep", "time_idx", NULL};
const char *const mgi_calendar_parts[] = {"year", "month", "day", "hour", "minute", "second", NULL};
const char *const mgi_other_calendar_words[] = {"week", "weekday", "quarter", NULL};

bool mgi_is_named(const char *name, const char *const *list, bool may_have_unit) {
    char word[16] = {0};
    name += *name == '<';
    const size_t size = strcspn(name, may_have_unit ? "> _([.:" : ">");
    if (size >= sizeof word) return false;
    memcpy(word, name, size);
    return mgi_is_one_of(word, list);
}

bool mgi_has_word(const char *name, const char *const *list) {
    for (bool follows_to = false; name; name = strpbrk(name, " _")) {
        name += strspn(name, " _");
        const bool names_place = mgi_starts_alike(name, "at ", 3) && !strchr("([", name[3]);
        if (!follows_to && !names_place && mgi_is_named(name, list, true)) return true;
        follows_to = mgi_starts_alike(name, "to ", 3) || mgi_starts_alike(name, "to_", 3);
    }
    return false;
}
