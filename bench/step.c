/* Times one training step through the trainer: forward, backward and AdamW, with clipping for the GPTs. */
#include "device_flag.h"
#include "timing.h"
#include "workload.h"

#include <getopt.h>

static const char usage[] =
    "usage: step [--threads N] [--seconds S] [--device NAME] [--precision f32|bf16] [--modern] WORKLOAD\n"
    "WORKLOAD is mlp, gpt-nano, gpt-tiny, gpt-small, gpt-long, gpt2, or a shape:\n"
    "vocab,context,width,heads,blocks,batch. --modern times that architecture, with Muon.\n";

int main(int argc, char **argv) {
    static const struct option flags[] = {
        {"threads", required_argument, NULL, 't'}, {"seconds", required_argument, NULL, 's'},
        {"device", required_argument, NULL, 'd'},  {"precision", required_argument, NULL, 'p'},
        {"modern", no_argument, NULL, 'm'},        {NULL, 0, NULL, 0}};
    bench self = {.modern = false};
    const char *device = NULL;
    size_t threads = 0;
    double seconds = 3;
    bool understood = true;
    for (int flag; (flag = getopt_long(argc, argv, "", flags, NULL)) != -1;) {
        if (flag == 't') threads = strtoul(optarg, NULL, 10);
        if (flag == 's') seconds = strtod(optarg, NULL);
        if (flag == 'm') self.modern = true;
        if (flag == 'd') device = optarg;
        if (flag == 'p') self.precision = strcmp(optarg, "bf16") == 0 ? MGPT_PRECISION_BF16 : MGPT_PRECISION_F32;
        if (flag == '?' || (flag == 'p' && strcmp(optarg, mgpt_precision_names[self.precision - 1]) != 0))
            understood = false;
    }
    if (!understood || optind != argc - 1 || !find_workload(argv[optind], &self.shape)) {
        fputs(usage, stderr);
        return 2;
    }
    mgpt_status status = cli_create_context(device, threads, &self.context);
    if (status == MGPT_OK) status = build(&self);
    if (status == MGPT_OK)
        status =
            time_steps(self.context, (timed_work){self.shape.name, count_flops(self.shape), 2, step, &self}, seconds);
    if (status != MGPT_OK) fprintf(stderr, "step: %s\n", mgpt_last_error());
    tear_down(&self);
    mgpt_context_destroy(self.context);
    return status == MGPT_OK ? 0 : 1;
}
