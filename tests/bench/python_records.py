"""Builds, encodes and decodes records. With "own", CPython collects after every other container."""

import gc
import json
import sys

if sys.argv[1:] == ["own"]:
    gc.set_threshold(1)

for batch in range(200):
    records = [{"id": i, "tags": [f"tag {i}", batch], "point": (i / 2, batch)} for i in range(200)]
    assert len(json.loads(json.dumps(records))) == 200
