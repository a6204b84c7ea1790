"""Prints the collections while the collector is off, in each of two ways, and once it is back."""

import gc

import shim


def stressed():
    before = sum(shim.collections())
    shim.churn(200)
    return sum(shim.collections()) - before


gc.freeze()
shim.set_factor(1)
gc.disable()
print(stressed())
gc.enable()
print(stressed())
gc.set_threshold(0)
print(stressed())
gc.set_threshold(700)
print(stressed())
