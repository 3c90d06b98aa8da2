"""The instant model and encoder of bench/growth.py, on 127.0.0.1.

The model keeps to the form of each reply, and seldom agrees with itself or is satisfied, so every
search runs to its limits. A reply depends on its request alone.
"""

import json
import math
import random
import re
import threading
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

EMBEDDING_WIDTH = 64
LABELS = {"Kind:": ["fact", "opinion"], "Better:": ["A", "B", "Tie"], "": ["Yes", "No"]}


def solution(chance: random.Random, steps: int = 6) -> str:
    """Sums, of which one in twenty is false. One answer in ten is a fraction."""
    total, lines = chance.randint(2, 999), []
    for _ in range(steps):
        more = chance.randint(2, 99)
        result = total + more + (chance.random() < 0.05)
        lines.append(f"Then {more} more arrive, which makes {total} + {more} = {result} in all.")
        total = result
    answer = f"{total}/7" if chance.random() < 0.1 else total
    return "\n".join([*lines, f"The answer is {answer}."])


def turn(last: str, chance: random.Random) -> str:
    """Opens a title that was just listed, or else searches for some of the last words."""
    titles = (
        re.findall(r'"([^"\\]+)"[,\]]', last) if last.startswith("##Function_Return: [") else []
    )
    words = re.findall(r"\w{4,}", last.partition(": ")[2]) or ["nothing"]
    tool = "PageRetriever" if titles else "ArticleRetriever"
    param = chance.choice(titles) if titles else " ".join(chance.choices(words, k=3))
    return f"##Analysis: I look further.\n##Function: {tool}\n##Param: {param}"


def whole_reply(last: str, start: str, chance: random.Random) -> str:
    """The reply to the user's `last` message, in the form that begins with `start`."""
    name = chance.choice([*re.findall(r"[A-Z]\w+ [A-Z]\w+", last), "unknown"])
    if listed := re.search(r"(?:next in your message\?|one of these:)\n(.+(?:\n##.+)*)", last):
        return listed[1]
    if "\nViewpoints:" in last:
        return " ".join(re.findall(r"\n- (.+)", last))
    forms = {
        "1, 2": "1, 2, 3, 4, 5",
        "Review:": f"Review: The sums need a check.\nScore: {chance.randint(-90, 90)}",
        "##Analysis:": turn(last, chance),
        "Answer:": f"Answer: {name}\nBecause: The passage names {name}.",
        "Facts:": "Facts: The passages say so.\nAnswer: yes",
    }
    known = (reply for lead, reply in forms.items() if start.startswith(lead))
    return next(known, None) or solution(chance)


def complete(request: dict[str, Any], chance: random.Random) -> dict[str, Any]:
    messages = request["messages"]
    start = messages[-1]["content"] if messages[-1]["role"] == "assistant" else ""
    last = next(m["content"] for m in reversed(messages) if m["role"] == "user")
    choice: dict[str, Any] = {"finish_reason": "stop"}
    if request.get("logprobs"):
        labels = LABELS.get(start, LABELS[""])
        top = [{"token": x, "logprob": math.log(chance.uniform(0.01, 0.3))} for x in labels]
        choice["logprobs"] = {"content": [{"token": labels[0], "top_logprobs": top}]}
        text = labels[0]
    else:
        text = whole_reply(last, start, chance).removeprefix(start)
    read = sum(len(m["content"]) for m in messages) // 3
    return {
        "choices": [{**choice, "message": {"content": text}}],
        "usage": {"prompt_tokens": read, "completion_tokens": len(text) // 4 + 1},
    }


def embed(text: str) -> list[int]:
    """Texts are as near as the words that they share."""
    vector = [0] * EMBEDDING_WIDTH
    for word in text.lower().split():
        bits = zlib.crc32(word.encode())
        vector[bits % EMBEDDING_WIDTH] += 1 if bits >> 31 else -1
    return vector


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def answer(self, status: int, value: Any) -> None:
        body = json.dumps(value)
        self.wfile.write(
            f"HTTP/1.1 {status} -\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
        )

    def do_GET(self) -> None:
        self.answer(200 if self.path == "/v1/models" else 404, {"data": [{"id": "mock"}]})

    def do_POST(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"]))
        request = json.loads(body)
        if self.path == "/v1/embeddings":
            self.answer(200, {"data": [{"embedding": embed(text)} for text in request["input"]]})
        elif self.path == "/v1/chat/completions":
            self.answer(200, complete(request, random.Random(zlib.crc32(body))))
        else:
            self.answer(404, {})


class Server(ThreadingHTTPServer):
    request_queue_size = 1024


@contextmanager
def mock() -> Iterator[str]:
    """Serves until the block ends, and gives the URL."""
    with Server(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/v1"
        finally:
            server.shutdown()
