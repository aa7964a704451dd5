"""Compares `minigpt train --target` with scikit-learn on its bundled tables, and scores it on banking77.

    classify.py MINIGPT tables
    classify.py MINIGPT texts DATA_FOLDER [FLAGS OF TRAIN...]

Each figure is a mean over seeds. For tables, a seed also chooses the quarter of the rows that is the test.
Our time is that of the whole command, with reading and saving; scikit-learn's is that of `fit` alone.
"""

import csv
import json
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path
from statistics import mean
from typing import Any

TABLE_SEEDS, TEXT_SEEDS = range(10), range(3)


def ours(program: str, train: Path, test: Path, flags: list[str]) -> dict[str, Any]:
    with tempfile.TemporaryDirectory() as folder:
        model = f"{folder}/model.safetensors"
        start = time.perf_counter()
        subprocess.run([program, "train", "--data", train, "--out", model, *flags], check=True, capture_output=True)
        seconds = time.perf_counter() - start
        score = subprocess.run([program, "eval", model, "--data", test, "--json"], check=True, capture_output=True)
    return {**json.loads(score.stdout), "seconds": seconds}


def write_table(path: Path, inputs: Any, targets: Any) -> Path:
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow([*(f"x{column}" for column in range(inputs.shape[1])), "y"])
        writer.writerows([*row, target] for row, target in zip(inputs.tolist(), targets.tolist(), strict=True))
    return path


def compare_tables(program: str, folder: Path) -> None:
    from sklearn import compose, datasets, metrics, model_selection, neural_network, pipeline, preprocessing

    warnings.simplefilter("ignore")  # scikit-learn's MLP warns whenever it uses all of its passes.
    print(f"{'table':14} {'measure':9} {'ours':>8} {'seconds':>8} {'sklearn':>8} {'seconds':>8}")
    for name in ["digits", "breast_cancer", "wine", "diabetes"]:
        inputs, targets = getattr(datasets, f"load_{name}")(return_X_y=True)
        measure = "rmse" if name == "diabetes" else "accuracy"
        rows = []
        for seed in TABLE_SEEDS:
            x, test_x, y, test_y = model_selection.train_test_split(inputs, targets, random_state=seed)
            train, test = write_table(folder / "train.csv", x, y), write_table(folder / "test.csv", test_x, test_y)
            result = ours(program, train, test, ["--target", "y", "--seed", str(seed)])
            if measure == "rmse":
                network = neural_network.MLPRegressor(random_state=seed)
                mlp = compose.TransformedTargetRegressor(network, transformer=preprocessing.StandardScaler())
            else:
                mlp = neural_network.MLPClassifier(random_state=seed)
            start = time.perf_counter()
            peer = pipeline.make_pipeline(preprocessing.StandardScaler(), mlp).fit(x, y)
            seconds = time.perf_counter() - start
            scorer = metrics.root_mean_squared_error if measure == "rmse" else metrics.accuracy_score
            rows.append((result[measure], result["seconds"], scorer(test_y, peer.predict(test_x)), seconds))
        print(f"{name:14} {measure:9}", *(f"{mean(column):8.4g}" for column in zip(*rows, strict=True)), flush=True)


def score_texts(program: str, folder: Path, flags: list[str]) -> None:
    train, test = folder / "banking77-train.csv", folder / "banking77-test.csv"
    runs = [ours(program, train, test, ["--target", "category", "--seed", str(seed), *flags]) for seed in TEXT_SEEDS]
    for key in ["accuracy", "calibration_error", "seconds"]:
        print(f"{key:18} {mean(run[key] for run in runs):.4f}  of", *(f"{run[key]:.4f}" for run in runs))


def main() -> None:
    if sys.argv[2:] == ["tables"]:
        with tempfile.TemporaryDirectory() as folder:
            compare_tables(sys.argv[1], Path(folder))
    elif sys.argv[2:3] == ["texts"] and len(sys.argv) > 3:
        score_texts(sys.argv[1], Path(sys.argv[3]), sys.argv[4:])
    else:
        sys.exit(__doc__)


if __name__ == "__main__":
    main()
