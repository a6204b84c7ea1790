"""Stresses a known stretch, and prints what gc.get_stats and two gc.callbacks saw of it."""

import gc
import json
import sys

import shim

seen = [[], []]
callbacks = [lambda phase, info, log=log: log.append(phase == "start") for log in seen]
gc.callbacks.extend(callbacks)
gc.set_threshold(1_000_000)
gc.freeze()  # Full collections are quick without the standard library.
for log in seen:
    log.clear()

before = shim.collections()
shim.set_factor(int(sys.argv[1]))
shim.churn(3000)
shim.set_factor(0)
shim.churn(1)  # What is still due runs here.
after = shim.collections()

assert gc.callbacks == callbacks and seen[0] == seen[1] == [True, False] * (len(seen[0]) // 2)
print(json.dumps({"stats": [a - b for a, b in zip(after, before)], "starts": sum(seen[0])}))
