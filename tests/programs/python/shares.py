"""shares.py CPU_SECONDS: 60, 30 and 10% in three functions, beside a thread that sleeps."""
import sys
import threading
import time


def burn(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        for _ in range(2000):
            pass


def sixty():
    burn(0.006)


def thirty():
    burn(0.003)


def ten():
    burn(0.001)


def sleeper():
    time.sleep(3600)


threading.Thread(target=sleeper, daemon=True).start()
while time.thread_time() < float(sys.argv[1]):
    sixty()
    thirty()
    ten()
