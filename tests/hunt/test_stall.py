"""The stall that a control makes in place of each collection."""

import resource

from support import stress


def test_a_stall_is_user_time_as_a_collection_is():
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    result = stress(["ls", "/"], env={"GCSTRESS_STALL": "50000000"}, factor=1, per_site=1)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)

    assert result.returncode == 0
    assert after.ru_utime - before.ru_utime > after.ru_stime - before.ru_stime
