"""Figures from Mengshoel, Roth and Wilkins, "Portfolios in Stochastic Local Search: Efficiently
Computing Most Probable Explanations in Bayesian Networks". Its times are from a 2 GHz Pentium 4.
"""

NETWORKS = ("munin1", "munin2", "mildew", "water")

# Leaves -> Hugin's means: all cliques and the largest, in thousands of entries; then the seconds
# of all propagations and of one.
TABLE_2 = {
    60: (201.7, 70.94, 1.119, 0.07038),
    66: (388.2, 150.6, 2.123, 0.1404),
    72: (573.8, 238.6, 3.102, 0.2291),
    78: (852.7, 329.6, 4.809, 0.3655),
    84: (1285, 503.3, 6.349, 0.5706),
    90: (1881, 720.9, 8.267, 0.8618),
    96: (2559, 1077, 12.76, 1.293),
    102: (3779, 1565, 14.67, 1.864),
}

# Nodes, mean states, and the per cent of table entries in each range.
RANGES = ("0", "to 0.001", "to 0.01", "to 0.1", "below 1", "1")
TABLE_3 = {
    "munin1": (189, 5.26, 56.0, 3.64, 3.87, 7.99, 18, 10.4),
    "munin2": (1003, 5.36, 55.53, 4.74, 5.08, 9.46, 17.42, 7.74),
    "mildew": (35, 17.6, 93.06, 0.01, 0.75, 2.07, 3.93, 0.15),
    "water": (32, 3.63, 51.7, 0.04, 1.4, 12.7, 31.8, 2.35),
}

# The entries of all Hugin's cliques and of the largest, and its total seconds.
TABLE_4 = {
    "munin1": (384_620_599, 288_000_000, 10_114.8),
    "munin2": (4_861_824, 504_000, 4.535),
    "mildew": (9_566_232, 4_372_480, 4.352),
    "water": (3_657_180, 1_769_472, 1.330),
}

# The seconds and flips of a run. The settings are in bench/common.py.
TABLE_5_RESULTS = {
    "munin1": (0.02537, 25.37),
    "munin2": (1.385, 245.5),
    "mildew": (0.2404, 193.3),
    "water": (0.00625, 61.71),
}

# (a, b) of Hugin's seconds, a * exp(b * C/V).
FIGURE_9 = {"Hugin, all propagations": (0.03847, 1.797), "Hugin, one propagation": (0.00087, 2.289)}

# The initializer and MAX-FLIPS of each panel.
FIGURE_11 = {
    "munin1": ("FS", 30),
    "munin2": ("FS", 100),
    "mildew": ("FDP", 200),
    "water": ("FS", 10),
}
