"""Times toulbar2 in a process of its own: FILE SOLVES OPTIONS, the last in JSON.

toulbar2 keeps hidden state. After a formula, it takes 17 times the nodes on Munin2.
"""

import json
import sys
import time

import pytoulbar2

file, solves, options = sys.argv[1], int(sys.argv[2]), json.loads(sys.argv[3])
for _ in range(solves):
    model = pytoulbar2.CFN(resolution=7, vac=options.get("vac", 0))
    for name, value in options.items():
        setattr(model.Option, name, value)
    model.Read(file)
    began = time.perf_counter()
    explanation, *_ = model.Solve()
    print(json.dumps([time.perf_counter() - began, explanation]))
