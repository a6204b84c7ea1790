import gc

gc.freeze()
import fractions  # A library, which is loading.

import sited_helper  # The user's own module, which is not.

for number in range(1, 200):
    fractions.Fraction(number, 7).limit_denominator(3)
sited_helper.work()
