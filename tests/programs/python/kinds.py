"""kinds.py KIND CPU_SECONDS: stacks that are hard to read right."""
import hashlib
import os
import sys
import threading
import time


def running():
    return time.process_time() < float(sys.argv[2])


def spin():
    for _ in range(100000): pass


def digest():
    data = bytes(1 << 26)  # takes far longer to hash than the wait for the GIL that follows
    while running():
        hashlib.sha256(data)


def threads():
    """The second thread runs without the GIL."""
    threading.Thread(target=digest).start()
    while running():
        spin()


def forked():
    if os.fork():
        os.wait()
    else:
        while running():
            spin()


def größe_計算():
    yield spin()


class Shape:
    def __init__(self):
        list(größe_計算())


def names():
    while running():
        Shape()


def recurse(depth):
    if depth:
        recurse(depth - 1)
    while running():
        spin()


def deep():
    sys.setrecursionlimit(5000)
    recurse(2000)


def left_leaf(): pass
def right_leaf(): pass
def left(): left_leaf()
def right(): right_leaf()


def brief():
    """Frames come and go faster than they can be read."""
    while running():
        for _ in range(20000):
            left()
            right()


def even(function): function()
def odd(function): function()


def fleeting():
    """Each function is freed, and the next takes its memory."""
    turn = 0
    while running():
        turn += 1
        caller, name = (even, "made_0") if turn % 2 else (odd, "made_1")
        scope = {}
        exec(f"def {name}_{turn}():\n for _ in range(600000): pass", scope)
        caller(scope.pop(f"{name}_{turn}"))


globals()[sys.argv[1]]()
