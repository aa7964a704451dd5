"""Scores the alarms of `minigpt watch` by the standard profile of the Numenta Anomaly Benchmark.

alarms.py MINIGPT FOLDER [FLAG...]

The profile is that of Lavin and Ahmad, 2015.
FOLDER holds the benchmark's tables, and windows.json, which maps each table's name to the first and last times of its
labelled windows. Further flags go to `watch`. A score of 100 is perfect, and no alarms score 0.
"""

import csv
import json
import math
import subprocess
import sys
from pathlib import Path

COST_OF_A_FALSE_ALARM = 0.11


def worth(windows_past_the_end: float) -> float:
    """The benchmark's sigmoid: close to 1 where a window starts, 0 where it ends, and -1 long after."""
    return -1.0 if windows_past_the_end > 3 else -math.tanh(2.5 * windows_past_the_end)


def watch(command: list[str], table: Path) -> tuple[list[str], list[int]]:
    """Gives each row's label, and the rows that raised an alarm after the benchmark's probation."""
    with table.open() as readings:
        output = subprocess.run(command, stdin=readings, capture_output=True, text=True, check=True).stdout
    rows = list(csv.reader(output.splitlines()))[1:]
    probation = min(len(rows) * 15 // 100, 750)
    return [row[0] for row in rows], [i for i in range(probation, len(rows)) if rows[i][-1]]


def main() -> None:
    command, folder = [sys.argv[1], "watch", *sys.argv[3:]], Path(sys.argv[2])
    points = 0.0
    windows = found = false = 0
    for name, times in json.loads((folder / "windows.json").read_text()).items():
        labels, alarms = watch(command, folder / name)
        spans = [(labels.index(first[:19]), labels.index(last[:19])) for first, last in times]
        windows += len(spans)
        caught = set()
        for row in alarms:
            earlier = [span for span in spans if span[0] <= row]
            first, last = max(earlier, default=(0, -1))
            if row > last:
                false += 1
                points += COST_OF_A_FALSE_ALARM * (worth((row - last) / (last - first)) if earlier else -1)
            elif first not in caught:
                caught.add(first)
                # A window that is caught also escapes the cost of 1 for a miss, which is the score's zero.
                points += 1 + worth((row - last - 1) / (last - first + 1)) / worth(-1)
        found += len(caught)
    print(json.dumps({"score": round(50 * points / windows, 1), "windows": windows, "found": found, "false": false}))


if __name__ == "__main__":
    main()
