"""pmutop beside its peers, on the same work, taking turns."""
import json
import os
import re
import shutil
import signal
import statistics
import time

from harness import (Finished, Terminal, cpu_seconds, descriptors, memory_mb, print_header, print_row,
                     running, scratch, spread)

BUSY_PYTHON = ["/usr/bin/python3", os.path.join(os.path.dirname(os.path.abspath(__file__)), "busy.py")]
WATCH_SECONDS = 15


def watch(command, named):
    """A monitor's cost from its start until WATCH_SECONDS after it first shows `named`."""
    with Terminal(command) as terminal:
        first = terminal.seconds_until(named)
        time.sleep(WATCH_SECONDS)
        cpu = 100 * cpu_seconds(terminal.pid) / (time.monotonic() - terminal.start)
        return {"cpu": cpu, "memory": memory_mb(terminal.pid), "first": first,
                "with_rings": memory_mb(terminal.pid) + unresident_rings_mb(terminal.pid),
                "descriptors": descriptors(terminal.pid), "trust": trust_on_screen(terminal.text())}


def unresident_rings_mb(pid):
    """The rings are locked memory, but newer kernels leave them out of the resident size."""
    with open(f"/proc/{pid}/smaps") as smaps:
        rings = re.findall(r"\[perf_event\]\nSize: +(\d+).*?\nRss: +(\d+)", smaps.read(), re.S)
    return sum(int(size) - int(resident) for size, resident in rings) / 1024


def trust_on_screen(text):
    found = [re.search(pattern, text) for pattern in (r"([\d.,]+k?) samples", r"(\d+) lost", r"([\d.]+)% whole")]
    return f"{found[0][1]} in the last window, {found[1][1]} lost, {found[2][1]}% whole" if all(found) else ""


def trust_in_json(text):
    healths = [json.loads(line)["health"] for line in text.splitlines()]
    taken, lost, whole = (sum(health[key] or 0 for health in healths) for key in ("samples", "lost", "stacks_whole"))
    return f"{taken}, {lost} lost, {100 * whole / taken:.1f}% whole"


def in_turns(repeats, **contenders):
    """{name: [result, ...]}, leaving out a contender that is None."""
    results = {name: [] for name, run in contenders.items() if run}
    for _ in range(repeats):
        for name in results:
            results[name].append(contenders[name]())
    return results


def compare(work, runs, peer, peer_title, figure, unit, goal):
    ours = [run[figure] for run in runs["pmutop"]]
    if peer not in runs:
        print_row(work, spread(ours, unit), f"{peer_title}: skipped, not installed", "", "", "")
        return
    theirs = [run[figure] for run in runs[peer]]
    ratio = statistics.median(ours) / statistics.median(theirs)
    print_row(work, spread(ours, unit), f"`{peer_title}` {spread(theirs, unit)}", f"{ratio:.2f}x",
              f"{goal}x: {'met' if ratio <= goal else 'MISSED'}" if goal else "", runs["pmutop"][-1]["trust"])


def bounded(work, values, unit, goal, peer="", trust=""):
    verdict = "met" if statistics.median(values) <= goal else "MISSED"
    print_row(work, spread(values, unit), peer, "", f"{goal:.3g}{unit}: {verdict}", trust)


def installed(program, run):
    return run if shutil.which(program) else None


def busy_python(repeats, work="varied"):
    with running([*BUSY_PYTHON, work]) as target:
        rate = ["-p", str(target.pid), "-F", "999", "-d", "1"]
        runs = in_turns(
            repeats,
            pmutop=lambda: watch(["pmutop", *rate, "--frames", "native"], "_PyEval_Eval"),
            graph=lambda: watch(["perf", "top", "-g", *rate], "_PyEval_Eval"),
            plain=lambda: watch(["perf", "top", *rate], "_PyEval_Eval"))
    compare(f"Busy python3, `{work}`: own CPU", runs, "graph", "perf top -g", "cpu", "%", 0.1)
    compare("The same: peak memory", runs, "plain", "perf top", "memory", " MB", 0.5)
    compare("The same: peak memory", runs, "graph", "perf top -g", "memory", " MB", None)
    compare("The same: peak memory and rings", runs, "plain", "perf top", "with_rings", " MB", None)
    compare("The same: first named function", runs, "plain", "perf top", "first", " s", 0.25)


def plain_python(repeats):
    """perf top's cost depends on how varied the code is, so these are its better cases."""
    busy_python(repeats, "requests")
    busy_python(repeats, "loop")


def python_frames(repeats):
    with running([*BUSY_PYTHON, "varied"]) as target:
        pid = str(target.pid)
        runs = in_turns(
            repeats, pmutop=lambda: watch(["pmutop", "-p", pid], "varied"),
            spy=installed("py-spy", lambda: watch(["py-spy", "top", "-p", pid], "varied")))
    compare("`varied`, with Python frames: own CPU", runs, "spy", "py-spy top", "cpu", "%", 0.2)


def many_threads(repeats):
    with running(["throng", "5000"], ready=True, settle=2) as target:
        pid = str(target.pid)
        runs = in_turns(
            repeats, pmutop=lambda: watch(["pmutop", "-p", pid], "lone_worker"),
            top=lambda: watch(["top", "-H", "-d", "1", "-p", pid], "throng"),
            htop=lambda: watch(["htop", "-d", "10", "-p", pid], "throng"),
            perf=lambda: watch(["perf", "top", "-d", "1", "-p", pid], "lone_worker"))
    compare("5,000 sleeping threads, one busy: own CPU", runs, "top", "top -H", "cpu", "%", 0.2)
    compare("The same: own CPU", runs, "htop", "htop", "cpu", "%", None)
    for work, figure, unit, goal in (("hot function on screen", "first", " s", 0.5),
                                     ("descriptors", "descriptors", "", 200)):
        bounded(f"The same: {work}", [run[figure] for run in runs["pmutop"]], unit, goal,
                f"`perf top` {spread([run[figure] for run in runs['perf']], unit)}")


def perf_data(repeats):
    Finished(["perf", "record", "-N", "-F", "999", "--call-graph", "dwarf,32768", "-o", "dwarf.data", "--",
              *BUSY_PYTHON, "varied", "700"])
    trust = trust_in_json(Finished(["pmutop", "replay", "dwarf.data", "--format", "json"]).out)
    samples = int(trust.split(",")[0])

    def per_sample(*command):
        return lambda: {"cpu": 1e6 * Finished(list(command)).cpu / samples, "trust": trust}
    runs = in_turns(
        repeats, pmutop=per_sample("pmutop", "replay", "dwarf.data", "--format", "folded"),
        samply=installed("samply", per_sample("samply", "import", "dwarf.data", "-s", "-o", "samply.json")))
    compare("DWARF perf.data to folded stacks: CPU a sample", runs, "samply", "samply import", "cpu", " µs", 0.5)
    os.remove(scratch("dwarf.data"))


def slowdown(repeats):
    """The target times its own pauses, so that a profiler's start and end do not count."""
    def under(*profiler):
        Finished([*profiler, "sh", "-c", "exec bench_steady >lost"])
        with open(scratch("lost")) as lost:
            return float(lost.read())
    runs = in_turns(
        3 * repeats, alone=under,
        pmutop=lambda: under("pmutop", "-F", "999", "--format", "json", "-o", "slow.json", "--"),
        perf=lambda: under("perf", "record", "-N", "-F", "999", "--call-graph", "dwarf", "-o", "slow.data", "--"))
    ours, theirs = ([lost - statistics.median(runs["alone"]) for lost in runs[name]]
                    for name in ("pmutop", "perf"))
    with open(scratch("slow.json")) as output:
        bounded("Slowdown of a CPU-bound target", ours, "%", statistics.median(theirs),
                f"`perf record --call-graph dwarf` {spread(theirs, '%')}", trust_in_json(output.read()))


def sched_pipe(repeats):
    """Counts the switches of a running benchmark, with and without pmutop beside it."""
    def rate(pid):
        def switches():
            with open(f"/proc/{pid}/status") as status:
                return sum(map(int, re.findall(r"ctxt_switches:\s*(\d+)", status.read())))
        before, start = switches(), time.monotonic()
        time.sleep(2)
        return (switches() - before) / (time.monotonic() - start)

    def slowed(pid, options):
        alone = rate(pid)
        with running(["taskset", "-c", "0", "pmutop", "--format", "json", "-o", "pipe.json", *options],
                     settle=2) as monitor:
            watched = rate(pid)
            monitor.send_signal(signal.SIGINT)
            monitor.wait()
        return 100 * ((alone + rate(pid)) / 2 / watched - 1)

    with running(["taskset", "-c", "1", "perf", "bench", "sched", "pipe", "-l", "2000000000"]) as bench:
        own = ["-p", str(bench.pid)]
        for title, options in (("whole machine", []), ("`-p`", own), ("`--off-cpu`", ["--off-cpu"]),
                               ("`-p --off-cpu`", [*own, "--off-cpu"]), ("`-p --wall`", [*own, "--wall"])):
            values = [slowed(bench.pid, options) for _ in range(repeats)]
            with open(scratch("pipe.json")) as output:
                bounded(f"Slowdown of `perf bench sched pipe`: {title}", values, "%", 10,
                        trust=trust_in_json(output.read()))


def redraw(repeats):
    runs = [[line.split("\t") for line in Finished(["bench_redraw"]).out.splitlines()] for _ in range(repeats)]
    for title, window, column in (("Key to redrawn screen, 5 s window: slowest press", "5 s", 1),
                                  ("The same, 10 min window: slowest key's median", "10 min", 2),
                                  ("The same: slowest press", "10 min", 1)):
        bounded(title, [max(float(row[column]) for row in run if row[0].endswith(window)) for run in runs],
                " ms", 16)


def drain(_):
    print("\n" + Finished(["bench_drain"]).out)


def header():
    print_header("Work", "pmutop", "Peer", "Ratio", "Goal", "Samples")


PARTS = [busy_python, plain_python, python_frames, many_threads, perf_data, slowdown, sched_pipe, redraw, drain]
