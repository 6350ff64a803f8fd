"""busy.py varied|requests|loop [ROUNDS]: keeps an interpreter busy, in much or in little of its code."""
import argparse
import ast
import collections
import difflib
import inspect
import json
import pickle
import re
import sys
import typing

SOURCES = [inspect.getsource(module) for module in (argparse, typing, difflib)]


def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def varied(number):
    source = SOURCES[number % len(SOURCES)]
    tree = ast.parse(source)
    compile(tree, "module", "exec")
    pickle.loads(pickle.dumps(tree))
    return ast.dump(tree), collections.Counter(re.findall(r"\w+", source))


def requests(number):
    record = {"id": number, "tags": [f"tag{i}" for i in range(40)], "nested": {"a": [{"b": [1.5] * 20}]}}
    text = json.dumps(record)
    words = sorted(re.findall(r"\w+", text), key=lambda word: word[::-1])
    return len(json.loads(text)) + len(words) + fibonacci(11)


def loop(_):
    return fibonacci(25)


for number in range(int(sys.argv[2]) if len(sys.argv) > 2 else 10**12):
    globals()[sys.argv[1]](number)
