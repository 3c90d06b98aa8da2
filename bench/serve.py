"""Measures `ponder serve`, on 127.0.0.1 and on Linux. Build with -DPONDER_TESTS=ON first.

proxy   requests a second, memory and start-up in front of an instant mock, beside optillm
soak    memory over rounds of 10,000 requests, a tenth of them dropped or malformed
batch   8 clients of the built-in engine at once, and one after another
leave   how long a search goes on after its client has left
"""

import argparse
import http.client
import json
import os
import re
import socket
import statistics
import subprocess
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

BUILD = Path(__file__).resolve().parent.parent / "build"
TOPICS = ["rain", "bread", "a bicycle", "the moon", "chess", "a harbour", "bees", "glass"]


@dataclass
class Server:
    port: int
    pid: int
    ready_seconds: float = 0

    def send(self, path: str, body: Any = None) -> http.client.HTTPConnection:
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=300)
        text = json.dumps(body) if body else None
        connection.request(
            "POST" if body else "GET", path, text, {"Content-Type": "application/json"}
        )
        return connection

    def fetch(self, path: str, body: Any = None) -> str:
        reply = self.send(path, body).getresponse()
        text = reply.read().decode()
        assert reply.status == 200, text
        return text

    def status(self, name: str) -> int:
        """A number from /proc; memory is in KiB."""
        return int(re.findall(rf"{name}:\s*(\d+)", Path(f"/proc/{self.pid}/status").read_text())[0])

    def load(self, requests: int, *mixed: str) -> float:
        """Requests a second from 16 clients."""
        command = [f"{BUILD}/tests/serve_load", str(self.port), "16", str(requests), "mock", *mixed]
        seconds, wrong = subprocess.check_output(command, timeout=300).split()
        assert int(wrong) == 0, f"{int(wrong)} wrong replies"
        return requests / float(seconds)


@contextmanager
def started(*command: str) -> Iterator[Server]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    environment = {**os.environ, "OPENAI_API_KEY": "none", "HF_HUB_OFFLINE": "1"}
    start = time.perf_counter()
    process = subprocess.Popen(
        [*command, "--host", "127.0.0.1", "--port", str(port)],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env=environment,
    )
    server = Server(port, process.pid)
    try:
        while not server.ready_seconds:
            try:
                server.fetch("/health")
                server.ready_seconds = time.perf_counter() - start
            except ConnectionError:
                assert process.poll() is None, f"{command[0]} did not start"
                time.sleep(0.002)
        yield server
    finally:
        process.terminate()
        process.wait()
    assert "serve" not in command or process.returncode == 0, "ponder did not end cleanly"


@contextmanager
def mock() -> Iterator[str]:
    command = [f"{BUILD}/tests/serve_load", "mock"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout
        yield process.stdout.readline().decode().strip()


def proxy(args: argparse.Namespace) -> None:
    with mock() as url:
        peers = [("ponder", [args.ponder, "serve", "--url", url], 20000)]
        if args.optillm:
            peers.append(("optillm", [args.optillm, "--base-url", url], 400))
        for name, command, requests in peers:
            with started(*command) as server:
                rate = statistics.median(server.load(requests) for _ in range(3))
                print(
                    f"{name}: {rate:.0f} requests/s, {server.status('VmHWM') / 1024:.0f} MiB at "
                    f"most, ready in {server.ready_seconds:.3f} s"
                )


def soak(args: argparse.Namespace) -> None:
    with mock() as url, started(args.ponder, "serve", "--url", url) as server:
        for done in range(1, args.rounds + 1):
            rate = server.load(10000, "mixed")
            time.sleep(0.3)
            print(
                f"{done * 10000} requests, {rate:.0f}/s: {server.status('VmRSS') / 1024:.1f} MiB, "
                f"{server.status('Threads')} threads, "
                f"{len(os.listdir(f'/proc/{server.pid}/fd'))} descriptors"
            )


def chat_all(args: argparse.Namespace, clients: int) -> tuple[float, list[str]]:
    """Tokens a second and the replies, from a fresh server so that nothing is cached."""
    with started(args.ponder, "serve", "-m", args.model) as server:

        def chat(seed: int) -> Any:
            message = {"role": "user", "content": f"Write a long story about {TOPICS[seed]}."}
            body = {"model": args.model, "messages": [message], "seed": seed}
            return json.loads(
                server.fetch("/v1/chat/completions", {**body, "max_tokens": args.tokens})
            )

        warm = {"model": args.model, "input": "Hello", "max_output_tokens": 2}
        server.fetch("/v1/responses", warm)
        start = time.perf_counter()
        with ThreadPoolExecutor(clients) as pool:
            replies = list(pool.map(chat, range(len(TOPICS))))
        seconds = time.perf_counter() - start
    tokens = sum(reply["usage"]["completion_tokens"] for reply in replies)
    return tokens / seconds, [reply["choices"][0]["message"]["content"] for reply in replies]


def batch(args: argparse.Namespace) -> None:
    (alone, first), (together, second) = chat_all(args, 1), chat_all(args, 8)
    same = sum(a == b for a, b in zip(first, second, strict=True))
    print(
        f"one after another {alone:.1f} tokens/s, at once {together:.1f}: "
        f"{together / alone:.2f} times; {same} of 8 replies the same"
    )


def leave(args: argparse.Namespace) -> None:
    """The clients leave at different times, so some do while a long prompt is being read."""
    with started(args.ponder, "serve", "-m", args.model) as server:
        delays = []
        for i in range(8):
            problem = f"Sum {i}: " + " + ".join(str(n + i) for n in range(120 if i < 4 else 9))
            connection = server.send("/api/solve", {"problem": problem, "stream": i % 2 == 0})
            time.sleep(0.3 + 0.37 * i)
            assert "ponder_requests_running 1" in server.fetch("/metrics")
            connection.close()
            start = time.perf_counter()
            while "ponder_requests_running 0" not in server.fetch("/metrics"):
                time.sleep(0.01)
            delays.append(time.perf_counter() - start)
    print("stopped after " + ", ".join(f"{delay:.2f}" for delay in delays) + " s")


def main() -> None:
    measures = {measure.__name__: measure for measure in (proxy, soak, batch, leave)}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("measure", choices=measures)
    parser.add_argument("--ponder", default=f"{BUILD}/ponder")
    parser.add_argument("--optillm", help="the path of optillm's command")
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-1.7B-Instruct")
    parser.add_argument("--tokens", type=int, default=64, help="of each reply in batch")
    parser.add_argument("--rounds", type=int, default=5, help="of soak")
    args = parser.parse_args()
    measures[args.measure](args)


if __name__ == "__main__":
    main()
