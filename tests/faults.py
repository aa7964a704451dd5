"""Tests the tests: puts one-line faults into a copy of the sources, one at a time, and fails if any goes unnoticed."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# The test that should notice, the file, a piece of one line, and what replaces it.
FAULTS = [
    ("gradcheck_layers", "lib/layers/linear.c", "mgpt_matmul_add(queue, mgpt_transposed(dy), x,", "mgpt_matmul(queue, mgpt_transposed(dy), x,"),
    ("gradcheck_layers", "lib/layers/linear.c", "self->options.lora.scale, dy, up", "1, dy, up"),
    ("gradcheck_layers", "lib/devices/reference/embedding.c", "gradient += get(", "gradient = get("),
    ("gradcheck_layers", "lib/layers/residual.c", "mgpt_add(mgpt_run_queue(run), dx, dy, dx)", "MGPT_OK"),
    ("gradcheck_layers", "lib/layers/mha.c", "bucket, true, dready.qk)", "bucket, false, dready.qk)"),
    ("gradcheck_layers", "lib/layers/dropout.c", "forward(layer, run, dy, dx)", "mgpt_copy(mgpt_run_queue(run), dy, dx)"),
    ("block_options", "lib/layers/mha.c", "self->options.heads, MGPT_FOR_BACKWARD", "self->options.heads, MGPT_FOR_CALL"),
    ("layers", "lib/layers/mha.c", ".window = self->options.window,", ".window = 0,"),
    ("layers", "lib/layers/mha.c", "if (self->options.rotary_base == 0) return MGPT_OK;", "return MGPT_OK;"),
    ("layers", "lib/layers/norm.c", ".centred = !self->options.rms", ".centred = true"),
    ("optimizers", "lib/optim/adam.c", "step->rate * root / step->corrections[MEAN]", "step->rate * root"),
    ("optimizers", "lib/optim/sgd.c", "1 - step->rate * step->weight_decay", "1 + step->rate * step->weight_decay"),
    ("optimizers", "lib/optim/muon.c", "-step->rate * tallness", "-step->rate"),
    ("optimizers", "lib/optim/schedule.c", "(double)(step + 1) /", "(double)step /"),
    ("train_trainer", "lib/train/trainer.c", "{self->noise_key, slice->first_row}", "{self->noise_key, 0}"),
    ("train_trainer", "lib/train/trainer.c", "seed, mgpt_optimizer_steps(trainer->optimizer))", "seed, 0)"),
    ("train_wide_head", "lib/runtime/head.c", "if (run->stage == FORWARDED) MGPT_TRY(mgpt_clear(run->queue, mgi_head_input_gradient(run)));", ""),
    ("lengths", "lib/train/trainer.c", "run->first_sequence = slice->first_sequence;", ""),
    ("lengths", "lib/runtime/run.c", "end < all.count && run->lengths[end] == length", "end < all.count && run->lengths[end] >= length"),
    ("gradcheck_layers", "lib/layers/pooling.c", "1 / (double)dchosen.rows", "1"),
    ("block_options", "lib/layers/mha.c", ".bidirectional = self->options.bidirectional", ".bidirectional = false"),
    ("sampler", "lib/generate/sampler.c", "fmax(logit * penalty, -FLT_MAX)", "fmax(logit / penalty, -FLT_MAX)"),
    ("sampler", "lib/generate/sampler.c", "gather(self, least), NULL, (double)k)", "gather(self, least), NULL, (double)k - 1)"),
    ("sampler", "lib/generate/sampler.c", "(has_top_k ? measure(candidates, count, self->weights) : total)", "total"),
    ("formats_damage", "lib/formats/safetensors.c", "if (at == bytes.size) return MGPT_OK;", "if (at <= bytes.size) return MGPT_OK;"),
    ("data_corpus", "lib/data/document.c", "mgpt_utf8_bom_size(view.data, view.size)", "0"),
    ("data_split", "lib/data/batcher.c", "mgpt_random(key, draw / count)", "mgpt_random(key, 0 * draw / count)"),
    ("data_split", "lib/data/holdout.c", "uint64_t hash = self->key;", "uint64_t hash = self->key + example;"),
    ("series_tables", "lib/data/table/csv_records.c", "self->after_return = byte == '\\r';", "self->after_return = false;"),
]  # fmt: skip


def passes(tree, test):
    build = ["cmake", "--build", "build", "--parallel", str(os.cpu_count()), "--target", f"test_{test}"]
    subprocess.run(build, cwd=tree, check=True, capture_output=True)
    run = ["ctest", "--test-dir", "build", "--no-tests=error", "-R", f"^{test}$"]
    return subprocess.run(run, cwd=tree, check=False, capture_output=True).returncode == 0


def is_caught(tree, test, name, right, wrong):
    source = (tree / name).read_text("utf-8")
    if source.count(right) != 1:
        sys.exit(f"{name} no longer has, just once: {right}")
    (tree / name).write_text(source.replace(right, wrong), "utf-8")
    caught = not passes(tree, test)
    (tree / name).write_text(source, "utf-8")
    print(f"{'caught by' if caught else 'MISSED by'} {test}: {name}: {wrong}", flush=True)
    return caught


def main():
    with tempfile.TemporaryDirectory() as folder:
        tree = shutil.copytree(ROOT, Path(folder) / "tree", ignore=shutil.ignore_patterns(".*", "build", "build-*"))
        options = ["-DCMAKE_C_FLAGS_RELEASE=-O0", "-DMINIGPT_OPENCL=OFF", "-DMINIGPT_MPI=OFF"]
        subprocess.run(["cmake", "-B", "build", *options], cwd=tree, check=True, capture_output=True)
        for test in sorted({fault[0] for fault in FAULTS}):
            if not passes(tree, test):
                sys.exit(f"{test} fails with no fault")
        caught = sum(is_caught(tree, *fault) for fault in FAULTS)
    print(f"{caught} of {len(FAULTS)} faults were caught")
    return caught != len(FAULTS)


if __name__ == "__main__":
    sys.exit(main())
