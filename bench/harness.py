"""Starts programs, in a terminal or not, and measures them. Shared by the benchmarks and the soak."""
import contextlib
import os
import re
import shlex
import signal
import statistics
import subprocess
import tempfile
import time

signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that what was started is ended too
SCRATCH = tempfile.TemporaryDirectory(prefix="pmutop-bench-")


def scratch(name):
    return os.path.join(SCRATCH.name, name)


def cpu_seconds(pid):
    """Of all the process's threads, those that have ended too."""
    return time.clock_gettime((~pid << 3) | 2)


def memory_mb(pid, field="VmHWM"):
    with open(f"/proc/{pid}/status") as status:
        return int(re.search(field + r":\s*(\d+)", status.read())[1]) / 1024


def descriptors(pid):
    return len(os.listdir(f"/proc/{pid}/fd"))


@contextlib.contextmanager
def running(command, ready=False, settle=0.3):
    """A command in the background, ended with its children. `ready` waits for its first line."""
    process = subprocess.Popen(command, shell=isinstance(command, str), cwd=SCRATCH.name,
                               stdin=subprocess.DEVNULL, stderr=subprocess.DEVNULL,
                               stdout=subprocess.PIPE if ready else subprocess.DEVNULL,
                               start_new_session=True)
    try:
        if ready:
            process.stdout.readline()
        time.sleep(settle)
        yield process
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


class Finished:
    """Runs a command to its end."""

    def __init__(self, command):
        with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
            start = time.monotonic()
            # GNU time gives the command's own peak; a child of this interpreter would inherit ours.
            process = subprocess.Popen(["time", "-f", "%M", "-o", scratch("peak"), *command],
                                       cwd=SCRATCH.name, stdin=subprocess.DEVNULL, stdout=out, stderr=err)
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = status
            self.wall = time.monotonic() - start
            self.cpu = usage.ru_utime + usage.ru_stime
            out.seek(0)
            err.seek(0)
            self.out = out.read().decode(errors="replace")
            if status:
                raise RuntimeError(f"{shlex.join(command)} failed: {err.read().decode()[-500:]}")
        with open(scratch("peak")) as peak:
            self.peak_mb = int(peak.read()) / 1024


class Terminal:
    """A command in a tmux window of its own."""

    def __init__(self, command, columns=160, rows=50):
        self.tmux = ["tmux", "-u", "-f", "/dev/null", "-S", scratch(f"tmux{time.monotonic_ns()}")]
        self.call("new-session", "-d", "-x", str(columns), "-y", str(rows), "-c", SCRATCH.name, "cat")
        self.start = time.monotonic()
        self.pid = int(self.call("new-window", "-P", "-F", "#{pane_pid}", "-c", SCRATCH.name,
                                 "env", "LANG=C.UTF-8", *command))

    def call(self, *words):
        return subprocess.run(self.tmux + list(words), check=True, capture_output=True,
                              text=True, errors="replace").stdout

    def text(self):
        return self.call("capture-pane", "-p")

    def press(self, *keys):
        self.call("send-keys", *keys)

    def seconds_until(self, pattern, limit=60):
        """From the start until the screen matches."""
        while not re.search(pattern, self.text()):
            if time.monotonic() - self.start > limit:
                raise RuntimeError(f"no /{pattern}/ on this screen:\n{self.text()}")
            time.sleep(0.005)
        return time.monotonic() - self.start

    def __enter__(self):
        return self

    def __exit__(self, *_):
        with contextlib.suppress(ProcessLookupError):
            os.kill(self.pid, signal.SIGKILL)
        self.call("kill-server")
        while os.path.exists(f"/proc/{self.pid}/fd/0"):
            time.sleep(0.05)


def spread(values, unit=""):
    """The median, then the least and the greatest."""
    def short(value):
        return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}" if abs(value) >= 1 else f"{value:.2f}"
    return f"{short(statistics.median(values))}{unit} ({short(min(values))} to {short(max(values))})"


def print_row(*cells):
    print("| " + " | ".join(cells) + " |", flush=True)


def print_header(*titles):
    print()
    print_row(*titles)
    print_row(*["---"] * len(titles))
