"""Runs subinterpreters on several threads, with a GIL each where the version has that."""

import sys
import threading

if sys.version_info >= (3, 13):
    import _interpreters as interpreters
else:
    import _xxsubinterpreters as interpreters

WORK = """
import gc, os
for i in range(5000):
    cycle = [{"number": float(i)}, (i, i)]
    cycle.append(cycle)
gc.collect()
os.write(1, b"ok\\n")
"""


def work():
    interpreter = interpreters.create()
    interpreters.run_string(interpreter, WORK)
    interpreters.destroy(interpreter)


threads = [threading.Thread(target=work) for _ in range(2)]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
work()
