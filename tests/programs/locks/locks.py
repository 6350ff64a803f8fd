"""For a second, two threads fight for the GIL, and one waits for a Lock."""
import threading
import time


def spin():
    while True:
        pass


held = threading.Lock()
held.acquire()
for work in (spin, spin, held.acquire):
    threading.Thread(target=work, daemon=True).start()
time.sleep(1)
