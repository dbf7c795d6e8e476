"""The files of a tuning, under tune/LABEL-HASH/."""

FORMAT = 1
RECORD = "tune.json"
GRID = "grid.csv"
BEST = "best.yaml"
