"""Waits for garbage that is already old to be collected, without ever asking for it."""

import gc
import sys
import weakref


class Node:
    pass


node = Node()
node.cycle = node
watcher = weakref.ref(node)
gc.collect()
del node
kept = []
while watcher() and len(kept) < 1_000_000:
    kept.append([None])
sys.exit(watcher() is not None)
