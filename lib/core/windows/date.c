#include "core/os.h"

#include <inttypes.h>
#include <time.h>

mgpt_status mgi_os_local_date(int64_t seconds, mgi_date *date) {
    const __time64_t moment = seconds ? seconds : _time64(NULL);
    struct tm local;
    MGPT_REQUIRE(_localtime64_s(&local, &moment) == 0,
                 "the time %" PRId64 " is outside the calendar; give seconds since 1970", seconds);
    *date =
        (mgi_date){local.tm_year + 1900, local.tm_mon + 1, local.tm_mday, local.tm_hour, local.tm_min, local.tm_sec};
    return MGPT_OK;
}
