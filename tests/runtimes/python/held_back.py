"""Prints how many collections each young cycle with a finalizer outlived, at a factor of 1."""

import gc

import shim


class Node:
    def __del__(self):
        global finalized
        finalized = True


def count(phase, info):
    global collections
    collections += phase == "start"


def make_garbage():
    global collections, finalized
    gc.disable()
    node = Node()
    node.cycle = node
    del node
    collections, finalized = 0, False
    gc.enable()


gc.freeze()
collections = 0
gc.callbacks.append(count)
shim.set_factor(1)
for _ in range(30):
    make_garbage()
    while not finalized:
        set()
    print(collections)
