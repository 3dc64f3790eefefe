"""Writes two years of invented weekly electricity load, and three invented forecasts of it.

experts.csv has every forecast. In patchy.csv the heating model speaks only in winter.
"""

import csv
import math
import random

noise = random.Random(7).random
targets, experts, patchy = [], [], []
for week in range(104):
    cold = math.cos(2 * math.pi * week / 52)
    load = round(55_000 + 15_000 * cold + 3000 * (noise() - 0.5))
    heating = load + round((900 if cold > 0 else 4500) * (2 * noise() - 1))
    calendar = load + round((3500 if cold > 0 else 1200) * (2 * noise() - 1)) + 900
    trend = load + round(2500 * (2 * noise() - 1)) - 1200
    targets.append([load])
    experts.append([heating, calendar, trend])
    patchy.append([heating if cold > 0 else "NA", calendar, trend])

NAMES = ["heating", "calendar", "trend"]
for name, header, rows in [
    ("targets", ["load"], targets),
    ("experts", NAMES, experts),
    ("patchy", NAMES, patchy),
]:
    with open(f"{name}.csv", "w", newline="") as file:
        csv.writer(file).writerows([header, *rows])
