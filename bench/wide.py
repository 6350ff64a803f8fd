"""pmutop alone: each interface, on unlike workloads and on inputs of two sizes."""
import glob
import os
import shutil
import time

from goals import trust_on_screen
from harness import Finished, Terminal, cpu_seconds, memory_mb, print_header, print_row, running, scratch, spread

TOP = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))
FORMATS = ["text", "json", "csv", "folded", "pprof", "svg", "openmetrics"]
SECONDS = 8
VIEWS = {"CPUs": "1", "Threads": "2", "Functions": "3", "Chains": "4", "Flame": "5", "Timeline": "6",
         "annotation": "3a", "baseline": "4b", "off-CPU": "o"}

JAVA = """public class Busy { public static void main(String[] a) {
    var map = new java.util.TreeMap<String, Integer>();
    for (long i = 0; ; i++) map.merge(Long.toString(i % 100000), 1, Integer::sum); } }"""
CXX = "#include <regex>\n#include <iostream>\nint main() { std::cout << std::regex_match(\"a\", std::regex(\"a+\")); }"


def workloads():
    """(title, program that it needs, shell command)"""
    for name, text in (("Busy.java", JAVA), ("big.cc", CXX)):
        with open(scratch(name), "w") as file:
            file.write(text)
    sources = " ".join(glob.glob(f"{TOP}/src/model/*.c"))
    return [
        ("idle", "sleep", "exec sleep 9999"),
        ("parallel build", "gcc", f"while :; do echo {sources} | xargs -n1 -P2 gcc -w -O2 -D_GNU_SOURCE "
                                  f"-I{TOP}/src -I{os.environ['PMUTOP_BUILD']}/generated -c -o /dev/null; done"),
        ("clang, a very large C++ binary", "clang++", "while :; do clang++ -O2 -c big.cc; done"),
        ("JVM", "java", "exec java -XX:+PreserveFramePointer Busy.java"),
        ("redis under load", "redis-server", "redis-server --port 0 --unixsocket redis.sock --save '' & sleep 0.2; "
                                             "redis-benchmark -s redis.sock -q -l -t get,set,lpush,lpop"),
    ]


def cost_of(title, command, keys, repeats):
    cpu, memory = [], []
    for _ in range(repeats):
        with Terminal(command) as terminal:
            terminal.seconds_until("Threads")
            time.sleep(1)
            for key in keys:
                terminal.press(key)
                time.sleep(0.2)
            before = cpu_seconds(terminal.pid)
            time.sleep(SECONDS)
            cpu.append(100 * (cpu_seconds(terminal.pid) - before) / SECONDS)
            memory.append(memory_mb(terminal.pid))
            trust = trust_on_screen(terminal.text())
    print_row(title, spread(cpu, "%"), spread(memory, " MB"), trust)


def live(repeats):
    for title, program, command in workloads():
        if not shutil.which(program):
            print_row(f"Screen, {title}", f"skipped: no {program}", "", "")
            continue
        with running(command, settle=1) as target:
            cost_of(f"Screen, {title}", ["pmutop", "-p", str(target.pid)], "", repeats)
            if title == "idle":
                cost_of("Screen, idle, whole machine", ["pmutop"], "", repeats)


def views(repeats):
    with running(workloads()[2][2], settle=1) as target:
        for title, keys in VIEWS.items():
            cost_of(f"{title} view of clang", ["pmutop", "-p", str(target.pid)], keys, repeats)


def timed(title, command, repeats):
    runs = [Finished(command) for _ in range(repeats)]
    print_row(title, spread([run.cpu for run in runs], " s"), spread([run.peak_mb for run in runs], " MB"), "")


def files(repeats):
    with running(workloads()[1][2], settle=1) as target:
        for seconds in (6, 60):
            name = f"build{seconds}.pmutop"
            timed(f"`record`, {seconds} s of a build",
                  ["pmutop", "record", "-o", name, "-n", str(seconds), "-p", str(target.pid)], 1)
    for seconds in (6, 60):
        name = f"build{seconds}.pmutop"
        for form in FORMATS:
            timed(f"`replay --format {form}`, {seconds} s", ["pmutop", "replay", name, "--format", form], repeats)
        timed(f"`diff`, {seconds} s", ["pmutop", "diff", name, name], repeats)


def long_recording(repeats):
    for title, seconds in (("2.4 hours", 8640), ("a day", 86400)):
        name = f"long{seconds}.pmutop"
        Finished(["bench_long_recording", name, str(seconds)])
        timed(f"`replay --format folded`, {title} ({os.path.getsize(scratch(name)) >> 20} MB)",
              ["pmutop", "replay", name, "--format", "folded"], repeats)


def header():
    print_header("Work", "Own CPU", "Peak memory", "Samples")


PARTS = [live, views, files, long_recording]
