"""The benchmarks' command line; scripts/bench prepares for it."""
import argparse
import os
import platform
import re

import goals
import wide

parts = {part.__name__: (module, part) for module in (goals, wide) for part in module.PARTS}
parser = argparse.ArgumentParser(prog="scripts/bench", description="Prints Markdown tables.")
parser.add_argument("--repeats", type=int, default=3)
parser.add_argument("part", nargs="*", help=", ".join(parts) + "; all by default")
arguments = parser.parse_args()
if set(arguments.part) - set(parts):
    parser.error("the parts are " + ", ".join(parts))

with open("/proc/cpuinfo") as cpuinfo:
    model = re.search(r"model name\s*: (.*)", cpuinfo.read())
print(f"{model[1] if model else platform.machine()}, {os.cpu_count()} CPUs, Linux {platform.release()}; "
      f"median (least to greatest) of {arguments.repeats}")
shown = None
for name in arguments.part or parts:
    module, part = parts[name]
    if module is not shown:
        module.header()
    shown = module
    part(arguments.repeats)
