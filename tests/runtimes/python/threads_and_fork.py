"""Prints how many threads ran collections, then the collections of a child that a thread forked."""

import gc
import os
import threading
import warnings

import shim

collectors = set()


def work():
    while threading.current_thread().name not in collectors:
        shim.churn(100)


def fork():
    if os.fork() == 0:
        before = sum(shim.collections())
        shim.churn(200)
        print(sum(shim.collections()) - before, flush=True)
        os._exit(0)
    assert os.wait()[1] == 0


warnings.simplefilter("ignore", DeprecationWarning)
gc.freeze()
gc.set_threshold(1_000_000)
gc.callbacks.append(lambda phase, info: collectors.add(threading.current_thread().name))
shim.set_factor(1)
threads = [threading.Thread(target=work, name=f"worker {i}") for i in range(4)]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
print(sum(name.startswith("worker") for name in collectors), flush=True)
forker = threading.Thread(target=fork)
forker.start()
forker.join()
