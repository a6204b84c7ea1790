"""Uses much of the standard library, with references in every place that a census reads."""

import asyncio
import collections
import ctypes
import dataclasses
import decimal
import functools
import json
import pickle
import sqlite3
import sys
import threading
import weakref
from xml.etree import ElementTree


@dataclasses.dataclass
class Row:
    name: str
    cells: list


@functools.lru_cache(maxsize=4)
def label(number):
    return sys.intern(f"label-{number}-" + "x" * number)


def rows(count):
    for number in range(count):
        name = label(number % 6)
        yield Row(name, [name, (name, float(number)), (yield Row(name, []))])


def borrow(text, depth):
    return borrow(text, depth - 1) if depth else json.loads(json.dumps([text, {text: text}]))


async def gather(text):
    return await asyncio.gather(*(asyncio.sleep(0, borrow(text, n)) for n in range(2)))


def work():
    kept = collections.OrderedDict()
    for row in rows(3):
        kept[row.name] = pickle.loads(pickle.dumps(vars(row))), weakref.ref(row), row
        try:
            ElementTree.fromstring(f"<a b='{row.name}'><c/>")
        except ElementTree.ParseError as error:
            kept[error] = error.__traceback__.tb_frame, locals()
    database = sqlite3.connect(":memory:")
    database.create_function("half", 1, lambda n: str(decimal.Decimal(n) / 2))
    assert database.execute("select half(5)").fetchone() == ("2.5",)
    database.close()
    assert ctypes.CFUNCTYPE(ctypes.c_int, ctypes.py_object)(len)(kept) == len(kept)
    asyncio.run(gather("text " * 3))


thread = threading.Thread(target=work)
thread.start()
thread.join()
work()
print("ok")
