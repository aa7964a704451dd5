#include <minigpt/optimizer.h>

#include <math.h>

double mgpt_schedule_scale(const mgpt_schedule *schedule, uint64_t step) {
    if (step < schedule->warmup_steps) return (double)(step + 1) / (double)schedule->warmup_steps;
    if (schedule->decay == MGPT_DECAY_NONE) return 1;
    if (step >= schedule->steps) return schedule->final_scale;

    const double share = schedule->decay_share > 0 ? schedule->decay_share : 1;
    const double decaying = share * (double)(schedule->steps - schedule->warmup_steps);
    const double left = fmin((double)(schedule->steps - step) / decaying, 1);
    const double root = sin(left * 1.5707963267948966); /* Its square is (1 + cos(π·done)) / 2. */
    const double height = schedule->decay == MGPT_DECAY_COSINE ? root * root : left;
    return schedule->final_scale + (1 - schedule->final_scale) * height;
}
