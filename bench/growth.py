"""Times each command, endpoint and main C call on a small, a usual and a ten-times input.

    python3 bench/growth.py [--data ../shared/data] [--only REGEX] [--repeat N]

Build with -DPONDER_TESTS=ON first; it runs on Linux. A figure is the user and system time, or the
peak memory, of one whole ponder process. The model and the encoder are instant mocks in this
process, except in the rows that say "tiny", which include a random model of two layers. The memory
counts a base's mapped pages once for each thread that searches it, though the threads share them.
"""

import argparse
import http.client
import json
import os
import pty
import random
import re
import shlex
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cache
from itertools import cycle, islice
from pathlib import Path
from typing import Any, NamedTuple

from growth_mock import mock, solution
from kb_common import PONDER, QUERIES, ROOT, Row, read_rows, write_rows

PROBE = ROOT / "build/tests/growth_probe"
PROBLEM = "A library has 6 shelves of 24 books and lends out 37. How many are left?"
QUESTION = "In which city was the director of the film American Splendor born?"
BASE_PASSAGES = 30000
TOO_STEEP = 13

Process = subprocess.Popen[bytes]
Client = Callable[[Process, int], None]

# ---- Inputs. Each is made once, in the working folder, when a command first names it. ----


@cache
def rows_of(pattern: str) -> list[Row]:
    rows = [row for path in sorted(Path("data").glob(pattern)) for row in read_rows(path)]
    random.Random(1).shuffle(rows)
    return rows


def take(pattern: str, n: int) -> list[Row]:
    return list(islice(cycle(rows_of(pattern)), n))


def passages(n: int) -> list[Row]:
    """HotpotQA's come first, so that a base of any size can answer some of its questions."""
    rows = rows_of("qa/hotpotqa_*_corpus.jsonl") + rows_of("qa/[2m]*_corpus.jsonl")
    return [{"title": row["title"], "text": row["text"]} for row in rows[:n]]


def questions(n: int) -> list[Row]:
    return take("qa/hotpotqa_*_questions.jsonl", n)


def facts(n: int) -> list[Row]:
    return [{"q": f"What is {row['title']}?", "a": row["text"][:200]} for row in passages(n)]


def log(n: int) -> Iterable[Row]:
    """Each question comes five times on average, and one in ten asks for an opinion."""
    chance, topics = random.Random(1), passages(n // 5 + 1)
    for _ in range(n):
        topic = int(len(topics) * chance.random() ** 2)
        form = "What is {}?" if topic % 10 else "What is the best thing about {}?"
        sentences = topics[topic]["text"].split(". ")
        answer = sentences[0] if topic % 10 else chance.choice(sentences)
        yield {"question": form.format(topics[topic]["title"]), "answer": answer}


def working(n: int) -> str:
    return solution(random.Random(n), n)


def rows(make: Callable[[int], Iterable[Row]]) -> Callable[[Path, int], None]:
    return lambda path, n: write_rows(path, make(n))


def document(section: str) -> Callable[[Path, int], object]:
    return lambda path, n: path.write_text("".join(section.format(**row) for row in passages(n)))


def folder(path: Path, n: int) -> None:
    path.mkdir()
    for i, row in enumerate(passages(n)):
        (path / f"{i}.md").write_text(f"# {row['title']}\n\n{row['text']}\n")


def tiny(path: Path, _: int) -> None:
    subprocess.run([PROBE, "tiny", path], check=True)


def guesser(path: Path, n: int) -> None:
    """A tiny model that tosses a coin between writing a 7 and ending its reply. A verifier can be
    trained only on a model that is sometimes right."""
    tiny(path, n)
    config = json.loads((path / "config.json").read_text())
    seven = json.loads((path / "tokenizer.json").read_text())["model"]["vocab"]["7"]
    likely, one, half = {seven, *config["eos_token_id"]}, b"\x80\x3f", b"\x00\x3f"  # in BF16
    weights = bytearray((path / "model.safetensors").read_bytes())
    data = 8 + int.from_bytes(weights[:8], "little")
    start, end = json.loads(weights[8:data])["model.embed_tokens.weight"]["data_offsets"]
    weights[data + start : data + end] = b"".join(
        (one if token in likely else half) * config["hidden_size"]
        for token in range(config["vocab_size"])
    )
    (path / "model.safetensors").write_bytes(weights)


def made_by(command: str) -> Callable[[Path, int], object]:
    return lambda path, n: measure(command.replace("OUT", str(path.resolve())), n)


INPUTS: dict[str, Callable[[Path, int], object]] = {
    "passages.jsonl": rows(passages),
    "passages.md": document("# {title}\n\n{text}\n\n"),
    "passages.html": document("<h2>{title}</h2><p>{text}</p>\n"),
    "passages.txt": document("{text}\n\n"),
    "folder.d": folder,
    "facts.jsonl": rows(facts),
    "others.jsonl": rows(lambda n: ({**row, "a": row["a"][:60]} for row in facts(n))),
    "log.jsonl": rows(log),
    "questions.jsonl": rows(questions),
    "questions.txt": lambda path, n: path.write_text(
        "".join(row["question"] + "\n" for row in questions(n))
    ),
    "problems.jsonl": rows(lambda n: take("math/gsm8k_t*.jsonl", n)),
    "digits.jsonl": rows(lambda n: ({"q": f"{i + 7} - {i}?", "a": "7"} for i in range(n))),
    "outputs.jsonl": rows(lambda n: take("math/outputs_math_qwen.jsonl", n)),
    "chats.jsonl": rows(lambda n: ({"prompt": r["q"], "completion": r["a"]} for r in facts(n))),
    "working.txt": lambda path, n: path.write_text(working(n)),
    "workings.txt": lambda path, n: path.write_text((working(6).replace("\n", " ") + "\n") * n),
    "tiny.d": tiny,
    "guesser.d": guesser,
    "prompts.json": rows(lambda _: [{"instruction": "Guess.", "examples": []}]),
    "base.kb": made_by("kb add OUT @passages.jsonl"),
    "facts.kb": made_by("kb add OUT @facts.jsonl ENCODER"),
    "trace.json": made_by("solve PROBLEM MODEL --method vote --samples {n} --trace OUT"),
    "solved.jsonl": made_by("eval solve @problems.jsonl MODEL --method vote:4 --out OUT"),
    "annotated.jsonl": made_by("annotate @questions.jsonl BASE --out OUT"),
    "curated.jsonl": made_by("curate @log.jsonl --kb c.kb MODEL ENCODER --samples 1 --out OUT"),
}


def input_path(name: str, n: int) -> Path:
    path = Path(f"{n}-{name}").resolve()
    if not path.exists():
        INPUTS[name](path, n)
    return path


# ---- Clients, for the commands that wait for one ----


def requests(path: str, body: Callable[[int], Any] | None, count: int = 0) -> Client:
    """Sends the bodies 0 to n - 1; or with `count`, the body n so many times."""

    def client(server: Process, n: int) -> None:
        assert server.stdout
        address = json.loads(server.stdout.readline())["url"].removeprefix("http://").rstrip("/")
        connection = http.client.HTTPConnection(address, timeout=60)
        for i in [n] * count or range(n):
            text = json.dumps(body(i)).encode() if body else None
            for each in path.split():
                method = "POST" if body else "GET"
                connection.request(method, each, text, {"Content-Type": "application/json"})
                reply = connection.getresponse()
                content = reply.read()
                assert reply.status == 200 and b'{"error"' not in content[-600:], content[-600:]
        os.killpg(server.pid, signal.SIGTERM)

    return client


def tool(name: str, arguments: Callable[[int], Row]) -> Client:
    def client(server: Process, n: int) -> None:
        assert server.stdin and server.stdout
        for i in range(n):
            params = {"name": name, "arguments": arguments(i)}
            message = {"jsonrpc": "2.0", "id": i, "method": "tools/call", "params": params}
            server.stdin.write(json.dumps(message).encode() + b"\n")
            server.stdin.flush()
            reply = json.loads(server.stdout.readline())
            assert not reply["result"].get("isError"), reply

    return client


def problem(i: int) -> Row:
    return {"problem": rows_of("math/gsm8k_t*.jsonl")[i]["question"], "seed": i}


def question(i: int) -> str:
    return str(rows_of("qa/hotpotqa_*_questions.jsonl")[i]["question"])


def chat(model: str, turns: int = 0, **fields: Any) -> Row:
    earlier = [{"role": "user", "content": PROBLEM}, {"role": "assistant", "content": working(1)}]
    messages = [*earlier * turns, {"role": "user", "content": PROBLEM}]
    return {"model": model, "messages": messages, "seed": 1, **fields}


# ---- The table ----


class Case(NamedTuple):
    """In `command`, {n} is the size, and @NAME one of the INPUTS at that size, or @NAME:SIZE at
    another. +NAME is a copy to change, <NAME is standard input, and TERMINAL is standard error."""

    name: str
    unit: str
    small: int
    usual: int  # 0 if the job has no size
    command: str
    client: Client | None = None


SOLVE = "solve PROBLEM MODEL --method"
ASK = "ask QUESTION MODEL"
SERVE = "serve --port 0 --json MODEL BASE"
CHAT = "/v1/chat/completions"
GETS = "/health /metrics /api/info /openapi.json /v1/models /v1/models/mock"
CALL = f"URL @base.kb:{BASE_PASSAGES}"

CASES = [
    Case("--version", "", 1, 0, "--version"),
    Case("manual man", "", 1, 0, "manual man"),
    Case("doctor", "", 1, 0, "doctor MODEL"),
    Case("solve, single", "lines of problem", 1, 100, "solve - MODEL --method single <working.txt"),
    Case("solve, vote", "samples", 8, 100, SOLVE + " vote --samples {n}"),
    Case("solve, tree", "samples", 8, 100, SOLVE + " tree --samples {n} --rollouts {n}"),
    Case("solve, paper", "rollouts", 8, 50, SOLVE + " paper --rollouts {n}"),
    Case("solve, on a terminal", "samples", 8, 100, SOLVE + " tree --samples {n} TERMINAL"),
    Case("ask, dq", "passages", 30, 3000, ASK + " --kb @base.kb"),
    Case("ask, one-shot", "passages", 30, 3000, ASK + " --kb @base.kb --method one-shot"),
    Case("ask --no-plan", "samples", 1, 6, ASK + " BASE --no-plan --samples {n}"),
    Case("check --steps", "sums", 1, 90, "check --steps 1 - <working.txt"),
    Case("check --pairs", "pairs", 1, 2000, "check --pairs @outputs.jsonl"),
    Case("kb add, a table", "passages", 30, 3000, "kb add new.kb @passages.jsonl"),
    Case("kb add, text", "paragraphs", 30, 1000, "kb add new.kb @passages.txt"),
    Case("kb add, Markdown", "sections", 30, 1000, "kb add new.kb @passages.md"),
    Case("kb add, HTML", "sections", 30, 1000, "kb add new.kb @passages.html"),
    Case("kb add, a folder", "files", 30, 500, "kb add new.kb @folder.d"),
    Case("kb add, pairs", "pairs", 30, 1000, "kb add new.kb @facts.jsonl ENCODER"),
    Case("kb add, one more file", "passages", 30, 3000, "kb add +base.kb @passages.md:1"),
    Case("kb search", "passages", 30, 3000, "kb search @base.kb QUESTION"),
    Case("kb search, by meaning", "pairs", 30, 1000, "kb search @facts.kb QUESTION ENCODER"),
    Case("kb stats", "passages", 30, 3000, "kb stats @base.kb --sources"),
    Case("kb export", "passages", 30, 3000, "kb export @base.kb"),
    Case("kb remove", "passages", 30, 3000, "kb remove +base.kb @passages.jsonl"),
    Case(
        "eval solve", "problems", 1, 30, "eval solve @problems.jsonl MODEL --method single,tree:4"
    ),
    Case("eval ask", "questions", 1, 10, "eval ask @questions.jsonl MODEL BASE"),
    Case("eval search", "questions", 1, 50, "eval search @questions.jsonl BASE"),
    Case("view", "steps", 8, 100, "view @trace.json --out page.html"),
    Case("annotate", "questions", 3, 10, "annotate @questions.jsonl BASE --out out.jsonl"),
    Case("export sft", "questions", 3, 10, "export sft @annotated.jsonl"),
    Case("export dpo", "problems", 1, 30, "export dpo @solved.jsonl"),
    Case("export summaries", "log rows", 30, 500, "export summaries @curated.jsonl"),
    Case("curate --dry-run", "log rows", 30, 5000, "curate @log.jsonl --kb c.kb ENCODER --dry-run"),
    Case("curate", "log rows", 30, 500, "curate @log.jsonl --kb c.kb MODEL ENCODER --samples 2"),
    Case("compare", "pairs", 1, 100, "compare @facts.jsonl @others.jsonl MODEL"),
    Case(
        "compare --ask",
        "questions",
        1,
        10,
        "compare a.jsonl b.jsonl --ask @questions.txt MODEL BASE",
    ),
    Case("train adapter, tiny", "rows", 4, 20, "train adapter @chats.jsonl TINY --out adapter"),
    Case(
        "train verifier, tiny",
        "problems",
        20,
        100,
        "train verifier @digits.jsonl GUESSER --samples 8 --out v.json",
    ),
    Case("bench, tiny", "branches", 1, 32, "bench TINY --branches {n}"),
    Case("mcp solve", "calls", 1, 10, "mcp MODEL", tool("solve", problem)),
    Case(
        "mcp ask",
        "calls",
        1,
        10,
        "mcp MODEL BASE",
        tool("ask", lambda i: {"question": question(i)}),
    ),
    Case(
        "mcp search", "calls", 1, 50, "mcp BASE", tool("search", lambda i: {"query": question(i)})
    ),
    Case("mcp check", "calls", 1, 200, "mcp", tool("check", lambda i: {"text": working(6)})),
    Case("GET /", "requests", 1, 30, SERVE, requests("/", None)),
    Case("the six other GETs", "of each", 1, 50, SERVE, requests(GETS, None)),
    Case("/api/solve", "requests", 1, 10, SERVE, requests("/api/solve", problem)),
    Case(
        "/api/solve, streamed",
        "rollouts",
        1,
        6,
        SERVE,
        requests(
            "/api/solve",
            lambda n: problem(0) | {"method": "paper", "rollouts": n, "stream": True},
            3,
        ),
    ),
    Case(
        "/api/ask",
        "requests",
        1,
        10,
        SERVE,
        requests("/api/ask", lambda i: {"question": question(i)}),
    ),
    Case(
        "/api/search",
        "requests",
        1,
        50,
        SERVE,
        requests("/api/search", lambda i: {"query": question(i)}),
    ),
    Case(
        "/api/check",
        "sums",
        1,
        90,
        SERVE,
        requests("/api/check", lambda n: {"gold": "1", "text": working(n)}, 20),
    ),
    Case(CHAT, "requests", 1, 100, SERVE, requests(CHAT, lambda i: chat("mock"))),
    Case(CHAT + ", long", "turns", 1, 50, SERVE, requests(CHAT, lambda n: chat("mock", n), 20)),
    Case(
        CHAT + ", solving, streamed",
        "requests",
        1,
        10,
        SERVE,
        requests(CHAT, lambda i: chat("ponder-solve", 2, stream=True)),
    ),
    Case(
        "/v1/responses, asking",
        "requests",
        1,
        10,
        SERVE,
        requests("/v1/responses", lambda i: {"model": "ponder-ask", "input": question(i)}),
    ),
    Case("ponder_model_open, _kb_open", "calls", 1, 30, f"PROBE open {CALL} <questions.txt"),
    Case("ponder_chat", "calls", 1, 100, f"PROBE chat {CALL} <questions.txt"),
    Case("ponder_solve", "calls", 1, 10, f"PROBE solve {CALL} <workings.txt"),
    Case("ponder_ask", "calls", 1, 10, f"PROBE ask {CALL} <questions.txt"),
    Case("ponder_check, _false_steps_find", "calls", 1, 1000, f"PROBE check {CALL} <workings.txt"),
    Case(
        "ponder_source_search",
        "calls",
        1,
        50,
        f"QUERIES @base.kb:{BASE_PASSAGES} 5 <questions.jsonl",
    ),
]

WORDS = {
    "PROBLEM": shlex.quote(PROBLEM),
    "QUESTION": shlex.quote(QUESTION),
    "MODEL": "--url URL --context 65536",
    "ENCODER": "--encoder mock --encoder-url URL",
    "BASE": f"--kb @base.kb:{BASE_PASSAGES}",
    "TINY": "-m @tiny.d:1 --threads 1",
    "GUESSER": "-m @guesser.d:1 --threads 1 --prompts @prompts.json:1",
    "PROBE": shlex.quote(str(PROBE)),
    "QUERIES": shlex.quote(str(QUERIES)),
}

# ---- Measuring ----


class Cost(NamedTuple):
    seconds: float
    mib: float


def expand(command: str, n: int, scratch: str) -> tuple[list[str], str]:
    """The arguments, and the path of standard input."""
    for word, meaning in WORDS.items():
        command = re.sub(rf"(?<!\S){word}(?!\S)", meaning, command)
    arguments, source = [], os.devnull
    for word in shlex.split(command.replace("{n}", str(n))):
        if word[0] in "@+<":
            name, _, size = word[1:].partition(":")
            path = str(input_path(name, int(size or n)))
            if word[0] == "<":
                source = path
            else:
                arguments.append(shutil.copy(path, scratch) if word[0] == "+" else path)
        elif word != "TERMINAL":
            arguments.append(word)
    return arguments if os.path.isabs(arguments[0]) else [str(PONDER), *arguments], source


def read_to_end(descriptor: int) -> bytes:
    """Gives the last of what was written. A terminal ends with an error."""
    tail = b""
    with suppress(OSError):
        while block := os.read(descriptor, 1 << 16):
            tail = (tail + block)[-600:]
    os.close(descriptor)
    return tail


def measure(command: str, n: int, client: Client | None = None) -> Cost:
    with tempfile.TemporaryDirectory() as scratch:
        arguments, source = expand(command, n, scratch)
        messages, errors = pty.openpty() if "TERMINAL" in command else os.pipe()
        environment = {"XDG_CACHE_HOME": os.path.abspath("cache"), "HF_HUB_OFFLINE": "1"}
        with open(source) as stdin:
            process = subprocess.Popen(
                [str(PROBE), "run", "cost", *arguments],
                stdin=subprocess.PIPE if client else stdin,
                stdout=subprocess.PIPE if client else subprocess.DEVNULL,
                stderr=errors,
                cwd=scratch,
                env={**environment, "LC_ALL": "C.UTF-8", "TERM": "xterm"},
                start_new_session=True,
            )
        os.close(errors)
        try:
            if client and process.stdin:
                client(process, n)
                process.stdin.close()
            said = read_to_end(messages)
        except BaseException:
            os.killpg(process.pid, signal.SIGKILL)
            raise
        # 1 is a search that found no answer, which the mock seldom gives.
        assert process.wait() in (0, 1), f"{shlex.join(arguments)}: {said.decode(errors='replace')}"
        seconds, kib = Path(scratch, "cost").read_text().split()
    return Cost(float(seconds), int(kib) / 1024)


def table_row(case: Case, repeat: int) -> str:
    sizes = [case.small, case.usual, 10 * case.usual] if case.usual else [case.small]
    costs = [min(measure(case.command, n, case.client) for _ in range(repeat)) for n in sizes]
    growth = ""
    if case.usual:
        ratios = [large / usual for usual, large in zip(costs[1], costs[2], strict=True)]
        growth = ", ".join(f"**{r:.1f}**" if r > TOO_STEEP else f"{r:.1f}" for r in ratios)
    cells = [
        case.name,
        " / ".join(f"{n:,}" for n in sizes) + f" {case.unit}" if case.usual else "",
        " / ".join(f"{cost.seconds:.3f}" for cost in costs),
        " / ".join(f"{cost.mib:.0f}" for cost in costs),
        growth,
    ]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--data", type=Path, default=ROOT.parent / "shared/data")
    parser.add_argument("--only", default="", help="the jobs whose names match this pattern")
    parser.add_argument("--repeat", type=int, default=1, help="keep the fastest of so many runs")
    args = parser.parse_args()
    data = args.data.resolve(strict=True)

    print("| Job | Small / usual / ten times | Seconds | Peak MiB | Growth: time, memory |")
    print("|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as work, mock() as url:
        os.chdir(work)
        os.symlink(data, "data")
        WORDS["URL"] = url
        for case in CASES:
            if re.search(args.only, case.name):
                print(table_row(case, args.repeat), flush=True)


if __name__ == "__main__":
    main()
