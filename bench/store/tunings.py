"""The files of a tuning, under tune/LABEL-HASH/."""

FORMAT = 1
RECORD, GRID, BEST = "tune.json", "grid.csv", "best.yaml"
