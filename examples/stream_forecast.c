/* Learns a simulated sensor one row at a time: forecasts each next row, and raises an alarm for each event. */
#include <minigpt/minigpt.h>

#include <math.h>
#include <stdio.h>

enum { CHANNELS = 2, ROWS = 4000, REPORT_EVERY = 1000, GLITCH_ROW = 2500, NEW_LEVEL_ROW = 3200 };

/* A temperature with a daily cycle, and a pressure that follows it. One reading in fifty is lost. */
static void read_sensor(int hour, double row[CHANNELS]) {
    const double day = 2 * acos(-1) / 24;
    row[0] = 20 + 5 * sin(day * hour) + 0.2 * mgpt_random_normal(1, hour);
    row[1] = 101325 + 80 * sin(day * (hour - 3)) + 4 * mgpt_random_normal(2, hour);
    if (mgpt_random_below(3, hour, 50) == 0) row[1] = NAN;
    if (hour == GLITCH_ROW) row[0] *= 1000;
    if (hour >= NEW_LEVEL_ROW) row[1] += 3000;
}

static mgpt_status watch(mgpt_learner *learner) {
    double row[CHANNELS];
    double next[CHANNELS] = {0};
    double last = 0, error = 0, last_value_error = 0;
    for (int hour = 0; hour < ROWS; hour++) {
        read_sensor(hour, row);
        const double expected = next[0];
        double anomaly = 0;
        mgpt_learner_set_time(learner, hour); /* With the times, rows that never came would raise an alarm too. */
        MGPT_TRY(mgpt_learner_push(learner, row, next, &anomaly));

        const mgpt_alarm *alarms = mgpt_learner_get_info(learner).alarms;
        for (int c = 0; c < CHANNELS; c++) {
            if (alarms[c])
                printf("row %d: alarm: %s %s\n", hour, c ? "pressure" : "temperature", mgpt_alarm_name(alarms[c]));
        }
        if (hour > 0 && anomaly <= MGPT_ANOMALY_THRESHOLD) {
            error += fabs(row[0] - expected);
            last_value_error += fabs(row[0] - last);
        }
        if (hour != GLITCH_ROW) last = row[0];
        if ((hour + 1) % REPORT_EVERY == 0) {
            printf("row %d: mean error %.3f degrees (last value %.3f)\n", hour, error / REPORT_EVERY,
                   last_value_error / REPORT_EVERY);
            error = last_value_error = 0;
        }
    }
    return MGPT_OK;
}

int main(void) {
    mgpt_context *context = NULL;
    mgpt_learner *learner = NULL;
    mgpt_status status = mgpt_context_create(NULL, &context);
    if (status == MGPT_OK)
        status = mgpt_learner_create(context, &(mgpt_learner_options){.channels = CHANNELS}, &learner);
    if (status == MGPT_OK) status = watch(learner);
    if (status != MGPT_OK) fprintf(stderr, "stream_forecast: %s\n", mgpt_last_error());
    mgpt_learner_destroy(learner);
    mgpt_context_destroy(context);
    return status == MGPT_OK ? 0 : 1;
}
