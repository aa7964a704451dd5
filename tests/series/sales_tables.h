/* Two tables of sales, for the tests that run the command. */
#ifndef MINIGPT_TESTS_SERIES_SALES_TABLES_H
#define MINIGPT_TESTS_SERIES_SALES_TABLES_H

#include "cli/shell.h"

/* week.csv has 20 weeks from Monday 1 January 2024: 100 from Monday to Thursday, 120 on Friday, 200 on Saturday and 20
 * on Sunday, each give or take 2. months.csv has four years of 100, with 200 in December. */
static inline int open_with_tables(void **state) {
    if (shell_open(state) != 0) return 1;
    succeeds("awk 'BEGIN { split(\"31 29 31 30 31\", days); split(\"100 100 100 100 120 200 20\", sales); "
             "print \"date,sales\"; for (m = 1; m <= 5; m++) for (d = 1; d <= days[m] && i < 140; d++) { "
             "printf \"2024-%%02d-%%02d,%%g\\n\", m, d, sales[i %% 7 + 1] + (i * i * 37 %% 41 - 20) / 10; i++ } }' > "
             "week.csv");
    succeeds("awk 'BEGIN { print \"month,sales\"; for (i = 0; i < 48; i++) printf \"%%d-%%02d,%%g\\n\", 2020 + i / 12, "
             "i %% 12 + 1, (i %% 12 == 11 ? 200 : 100) + (i * i * 37 %% 41 - 20) / 10 }' > months.csv");
    return 0;
}

#endif
