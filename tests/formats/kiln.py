"""One network for every dialect's tests. Its parents differ in size, so a wrong order shows."""

NAMES = ("fuel", "draft", "glaze")
STATES = (("wood", "gas"), ("2", "0", "1"), ("matt", "gloss"))
TABLE = [[[0.1, 0.9], [0.2, 0.8], [0.3, 0.7]], [[0.4, 0.6], [0.5, 0.5], [0.6, 0.4]]]
CONTENTS = (NAMES, STATES, [((0,), [0.25, 0.75]), ((1,), [0.333] * 3), ((0, 1, 2), TABLE)])
CHILD_FASTEST = "0.1 0.9 0.2 0.8 0.3 0.7 0.4 0.6 0.5 0.5 0.6 0.4"
CHILD_SLOWEST = "0.1 0.2 0.3 0.4 0.5 0.6 0.9 0.8 0.7 0.6 0.5 0.4"
FIRST_PARENT_FASTEST = "0.1 0.9 0.4 0.6 0.2 0.8 0.5 0.5 0.3 0.7 0.6 0.4"
