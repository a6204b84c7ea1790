"""Threads that make cycles with finalizers, while the main thread does the same."""

import gc
import threading

finalized = []


class Node:
    def __del__(self):
        finalized.append(None)


def work():
    for _ in range(2000):
        node = Node()
        node.cycle = [node, {"text": str(node)}]


threads = [threading.Thread(target=work) for _ in range(3)]
for thread in threads:
    thread.start()
work()
for thread in threads:
    thread.join()
gc.collect()
print(len(finalized))
