"""busy.py [ROUNDS]: keeps an interpreter busy at a range of native stack depths."""
import json
import re
import sys


def fibonacci(n):
    return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)


def handle(number):
    record = {"id": number, "tags": [f"tag{i}" for i in range(40)], "nested": {"a": [{"b": [1.5] * 20}]}}
    text = json.dumps(record)
    words = sorted(re.findall(r"\w+", text), key=lambda word: word[::-1])
    return len(json.loads(text)) + len(words) + fibonacci(11)


for number in range(int(sys.argv[1]) if len(sys.argv) > 1 else 10**12):
    handle(number)
