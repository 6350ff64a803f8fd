"""Prints its own stack as "NAME LINE" lines, innermost first, and then stays where it is."""
import sys
import time


def report(frame):
    while frame:
        code = frame.f_code
        print(getattr(code, "co_qualname", code.co_name), frame.f_lineno)
        frame = frame.f_back
    print("end", flush=True)
    return 100


def innermost():
    time.sleep(report(sys._getframe()))


# Lines far apart, a loop that jumps back, and a line with much code need the longer forms.
exec("def far():\n total = 0\n" + "\n" * 700 + " for i in range(2):\n  total += "
     + "+".join(["i"] * 300) + "\n  if i:\n" + "\n" * 200 + "   yield innermost()\n")


class Outer:
    def __init__(self):
        try:
            raise ValueError
        except ValueError:
            sorted(
                [1],
                key=lambda _: list(far()),
            )


Outer()
