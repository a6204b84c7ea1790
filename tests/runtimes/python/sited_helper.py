SETS = [set() for _ in range(3)]


def work():
    for _ in range(3):
        set()
