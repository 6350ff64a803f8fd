"""Watches churn of processes, threads and code while pressing random keys. scripts/soak prepares for it."""
import json
import random
import statistics
import sys
import time

from harness import Terminal, descriptors, memory_mb, print_header, print_row, running, scratch

KEYS = [*"123456jk<>IPMNgsolctaib[]{}?", "Tab", "Up", "Down", "Left", "Right", "PageDown", "Home", "End",
        "Enter", "Enter", "Escape", "Escape", "Space"]
CHURN = """
cp "$(command -v spin)" spin0
while :; do /bin/true; ./spin0 0.01; cp spin0 spin1; mv spin1 spin0; sleep 0.01; done &
while :; do echo 'int f(int x) { return x * 3; }' | gcc -O2 -xc -c -o /dev/null -; sleep 0.2; done &
sprawl &
/usr/bin/python3 -c '
import threading, time
while True:
    threading.Thread(target=lambda: sum(range(20000))).start()
    time.sleep(0.005)' &
wait
"""
LATE_S = 1.5  # a refresh of one second that takes longer has been missed
GROWTH = 1.2  # of the last quarter's median over the one before


def one_minute(terminal, dice):
    """Median memory and descriptors, and the longest that the screen stood still under keys."""
    readings, stillest = [], 0
    end = time.monotonic() + 60
    text, changed = "", time.monotonic()
    while time.monotonic() < end:
        terminal.press(dice.choice(KEYS))
        time.sleep(0.05)
        readings.append((memory_mb(terminal.pid, "VmRSS"), descriptors(terminal.pid)))
        stillest = max(stillest, time.monotonic() - changed)
        if (now := terminal.text()) != text:
            text, changed = now, time.monotonic()
    return (*map(statistics.median, zip(*readings)), stillest)


def main(minutes):
    dice = random.Random(1)
    rows = []
    with running(CHURN) as target, Terminal(["pmutop", "-p", str(target.pid)]) as terminal, \
            running(["pmutop", "-p", str(target.pid), "--format", "json", "-o", "soak.json"]):
        terminal.seconds_until("Threads")
        print_header("Minute", "Resident MB", "Descriptors", "Longest still screen, s")
        for minute in range(1, minutes + 1):
            rows.append(one_minute(terminal, dice))
            print_row(str(minute), *(f"{value:.1f}" for value in rows[-1]))
        print(f"\nPeak: {memory_mb(terminal.pid):.0f} MB")
    with open(scratch("soak.json")) as lines:
        intervals = [(interval["duration_s"], len(interval["threads"]), interval["health"]["lost"])
                     for interval in (json.loads(line) for line in lines if line.endswith("\n"))]
    durations, threads, lost = zip(*intervals)
    print(f"\nA batch run beside it: {len(durations)} refreshes, the longest {max(durations):.2f} s; "
          f"{statistics.median(threads):.0f} threads in each; {sum(lost)} records lost")

    quarter = max(minutes // 4, 1)
    faults = [f"{name} still growing" for column, name in enumerate(("memory is", "descriptors are"))
              if statistics.median(row[column] for row in rows[-quarter:])
              > GROWTH * statistics.median(row[column] for row in rows[-2 * quarter:-quarter])]
    if max(durations) > LATE_S or len(durations) < 60 * minutes - 2 or max(row[2] for row in rows) > 2 * LATE_S:
        faults.append("a refresh was missed")
    sys.exit("soak: " + "; ".join(faults) if faults else print("soak: steady"))


main(max(int(sys.argv[1]), 2))
