"""`ponder serve` and `ponder mcp` as the real clients see them, in front of a mock model."""

import asyncio
import contextlib
import json
import os
import select
import subprocess
import tempfile
import threading
import unittest
import urllib.error
import urllib.request
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any

import jsonschema
import mcp
import openai
import openapi_spec_validator
from prometheus_client.parser import text_string_to_metric_families

ROOT = Path(__file__).parents[2]
PONDER = os.environ.get("PONDER_COMMAND", str(ROOT / "build/ponder"))
KEY = "test-key"
SOLUTION = "2 + 2 = 5. No, é: the answer is 4."
QUESTION = "In which city was Robert Louis Stevenson born?"
PATIENCE_SECONDS = 20
hanging, abandoned = threading.Event(), threading.Event()


class Model(BaseHTTPRequestHandler):
    """Solves, reads or restates. It fails on the word FAIL, and never answers the word HANG."""

    def reply(self, status: int, body: Any) -> None:
        # When one request of a batch fails, ponder hangs up on the others.
        with contextlib.suppress(ConnectionError):
            self.send_response(status)
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

    def do_GET(self) -> None:
        self.reply(200 if self.path == "/v1/models" else 404, {"data": [{"id": "org/mock"}]})

    def do_POST(self) -> None:
        messages = json.loads(self.rfile.read(int(self.headers["Content-Length"])))["messages"]
        last = messages[-1]["content"]
        if "HANG" in last:
            hanging.set()
            if select.select([self.connection], [], [], PATIENCE_SECONDS)[0]:
                abandoned.set()
        elif "FAIL" in last:
            self.reply(403, {"error": {"message": "out of order"}})
        else:
            text = SOLUTION
            if "Next question" in last:
                text = QUESTION
            elif "Edinburgh" in last:
                text = "Answer: Edinburgh\nBecause: The page says so."
            choice = {"message": {"content": text}, "finish_reason": "stop"}
            usage = {"prompt_tokens": len(json.dumps(messages)) // 4, "completion_tokens": 9}
            self.reply(200, {"choices": [choice], "usage": usage})

    def log_message(self, format: str, *args: Any) -> None:
        pass


class Served(unittest.TestCase):
    flags: list[str]
    url: str

    @classmethod
    def setUpClass(cls) -> None:
        model = ThreadingHTTPServer(("127.0.0.1", 0), Model)
        threading.Thread(target=model.serve_forever, daemon=True).start()
        cls.addClassCleanup(model.server_close)
        base = cls.enterClassContext(tempfile.TemporaryDirectory()) + "/base"
        passages = str(ROOT / "examples/passages.jsonl")
        subprocess.run([PONDER, "kb", "add", base, passages, "--embed", "none", "-q"], check=True)
        cls.flags = ["-q", "--kb", base, "--url", f"http://127.0.0.1:{model.server_port}/v1"]
        server = subprocess.Popen(
            [PONDER, "serve", "--port", "0", "--json", *cls.flags],
            stdout=subprocess.PIPE,
            env={**os.environ, "PONDER_SERVE_KEY": KEY},
        )
        cls.enterClassContext(server)
        cls.addClassCleanup(server.terminate)
        assert server.stdout
        cls.url = json.loads(server.stdout.readline())["url"]

    def setUp(self) -> None:
        hanging.clear()
        abandoned.clear()


def user(text: str) -> Any:
    return [{"role": "user", "content": text}]


class OpenAI(Served):
    def client(self, path: str = "/v1", key: str = KEY) -> openai.OpenAI:
        """It checks every reply and event against OpenAI's own types."""
        client = openai.OpenAI(
            base_url=self.url + path, api_key=key, _strict_response_validation=True
        )
        return self.enterContext(client)

    def test_models(self) -> None:
        names = [model.id for model in self.client().models.list()]
        self.assertEqual(names, ["ponder-solve", "ponder-ask", "org/mock"])
        self.assertEqual(self.client().models.retrieve("org/mock").id, "org/mock")

    def test_only_the_url_need_change(self) -> None:
        reply: Any = self.client("/solve/v1").chat.completions.create(
            model="any", messages=user("2+2?"), extra_body={"method": "vote", "samples": 3}
        )
        self.assertIn("Answer: 4 (3 of 3", reply.choices[0].message.content)
        self.assertIn("#3 = 4", reply.choices[0].message.reasoning_content)
        self.assertEqual(reply.usage.completion_tokens, 27)

    def test_chat_streams(self) -> None:
        for model in ["org/mock", "ponder-solve"]:
            with self.client().chat.completions.stream(
                model=model, messages=user("2+2?"), stream_options={"include_usage": True}
            ) as stream:
                reply: Any = stream.get_final_completion()
            self.assertTrue(reply.choices[0].message.content.startswith(SOLUTION))
            self.assertEqual(reply.choices[0].finish_reason, "stop")
            self.assertGreater(reply.usage.total_tokens, 9)

    def test_responses_whole_and_streamed(self) -> None:
        for model in ["org/mock", "ponder-solve"]:
            whole = self.client().responses.create(model=model, input="2+2?")
            self.assertTrue(whole.output_text.startswith(SOLUTION))
            with self.client().responses.stream(model=model, input="2+2?") as stream:
                deltas = [e.delta for e in stream if e.type == "response.output_text.delta"]
                self.assertEqual(stream.get_final_response().output_text, whole.output_text)
            self.assertEqual("".join(deltas), whole.output_text)

    def test_a_follow_up_made_of_our_own_output(self) -> None:
        create: Any = self.client().responses.create
        first = create(model="ponder-solve", input="2+2?")
        turns = [*user("Who is Robert Louis Stevenson?"), *first.output, *user("Born where?")]
        reply = create(model="ponder-ask", input=turns, extra_body={"method": "one-shot"})
        self.assertIn(QUESTION, reply.output[0].summary[0].text)
        self.assertIn("[1] Robert Louis Stevenson", reply.output_text)
        self.assertEqual(reply.ponder["answer"], "Edinburgh")

    def test_errors_have_their_classes(self) -> None:
        chat = self.client().chat.completions
        with self.assertRaises(openai.AuthenticationError):
            self.client(key="wrong").models.list()
        with self.assertRaisesRegex(openai.NotFoundError, "ponder-solve"):
            chat.create(model="other", messages=user("Hi"))
        with self.assertRaisesRegex(openai.BadRequestError, "limit|longer|context"):
            chat.create(model="ponder-solve", messages=user("many words " * 90000))
        with self.assertRaisesRegex(openai.APIStatusError, "1 MiB"):
            chat.create(model="org/mock", messages=user("x" * 5_000_000))
        with self.assertRaisesRegex(openai.InternalServerError, "out of order") as caught:
            chat.create(model="org/mock", messages=user("FAIL"))
        self.assertEqual(caught.exception.request.headers["x-stainless-retry-count"], "0")
        with self.assertRaisesRegex(openai.APIError, "out of order"):
            list(chat.create(model="ponder-solve", messages=user("FAIL"), stream=True))
        with self.assertRaisesRegex(openai.APIError, "out of order"):
            list(self.client().responses.create(model="ponder-solve", input="FAIL", stream=True))

    def test_leaving_a_stream_hangs_up_on_the_model(self) -> None:
        chat = self.client().chat.completions
        with chat.create(model="ponder-solve", messages=user("HANG"), stream=True) as stream:
            next(stream)
            self.assertTrue(hanging.wait(PATIENCE_SECONDS))
        self.assertTrue(abandoned.wait(PATIENCE_SECONDS / 2))

    def test_a_silent_stream_gets_heartbeats(self) -> None:
        chat = self.client().chat.completions.with_streaming_response
        with chat.create(model="org/mock", messages=user("HANG"), stream=True) as reply:
            self.assertEqual(next(reply.iter_lines()), ": working")
        self.assertTrue(abandoned.wait(PATIENCE_SECONDS / 2))


class Descriptions(Served):
    def fetch(self, path: str, body: Any = None) -> tuple[int, str, str]:
        request = urllib.request.Request(
            self.url + path,
            None if body is None else json.dumps(body).encode(),
            {"Authorization": f"Bearer {KEY}", "Content-Type": "application/json"},
        )
        try:
            reply = urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request)
        except urllib.error.HTTPError as refusal:
            reply = refusal
        with reply:
            return reply.status, reply.headers.get_content_type(), reply.read().decode()

    def setUp(self) -> None:
        # Closing each object makes a field that the file leaves out an error.
        def close(value: dict[str, Any]) -> dict[str, Any]:
            return {"additionalProperties": False, **value} if "properties" in value else value

        self.api = json.loads(self.fetch("/openapi.json")[2], object_hook=close)

    def validate(self, value: Any, schema: Any) -> None:
        whole = {**schema, "components": self.api["components"]}
        jsonschema.Draft202012Validator(whole).validate(value)

    def check(self, path: str, body: Any, expected_status: int = 200) -> None:
        operation = self.api["paths"][path]["get" if body is None else "post"]
        status, kind, text = self.fetch(path, body)
        self.assertEqual(status, expected_status, text)
        if body:
            self.validate(body, operation["requestBody"]["content"]["application/json"]["schema"])
        error = self.api["components"]["responses"]["Error"]
        content = operation["responses"].get(str(status), error)["content"][kind]
        if kind == "text/event-stream":
            events = [line[5:] for line in text.split("\n") if line.startswith("data:")]
            self.assertGreater(len(events), 2)
            for event in events:
                self.validate(json.loads(event), content["x-event"])
        else:
            self.validate(text if kind == "text/plain" else json.loads(text), content["schema"])

    def test_the_file_is_valid(self) -> None:
        openapi_spec_validator.validate(json.loads(self.fetch("/openapi.json")[2]))

    def test_every_path_and_method(self) -> None:
        methods = json.loads(self.fetch("/api/info")[2])["methods"]
        both = {"seed": 1, "budget": 100000, "timeout": 60}
        solve = {"problem": "2+2?", "samples": 2, "rollouts": 1, "max_tokens": 50, **both}
        ask = {"question": QUESTION, "samples": 2, "max_steps": 1, **both}
        ways = (False, True)
        requests: dict[str, list[Any]] = {
            "/api/solve": [
                {**solve, "method": m, "stream": s} for m in methods["solve"] for s in ways
            ],
            "/api/ask": [{**ask, "method": m, "stream": s} for m in methods["ask"] for s in ways],
            "/api/search": [{"query": "born", "k": 2}],
            "/api/check": [{"text": SOLUTION, "gold": "4"}, {"text": ""}],
            "/api/info": [None],
            "/health": [None],
            "/metrics": [None],
        }
        self.assertEqual(requests.keys(), self.api["paths"].keys())
        for path, bodies in requests.items():
            for body in bodies:
                with self.subTest(path=path, body=body):
                    self.check(path, body)

    def test_failures(self) -> None:
        self.check("/api/solve", {}, 400)
        self.check("/api/solve", {"problem": "FAIL"}, 502)
        self.check("/api/solve", {"problem": "FAIL", "stream": True})

    def test_prometheus_reads_the_metrics(self) -> None:
        families = text_string_to_metric_families(self.fetch("/metrics")[2])
        types = {family.name: family.type for family in families}
        self.assertEqual(types["ponder_request_seconds"], "histogram")
        self.assertNotIn("unknown", types.values())


class Mcp(Served, unittest.IsolatedAsyncioTestCase):
    def client(self, mode: Any) -> mcp.Client:
        server = mcp.StdioServerParameters(command=PONDER, args=["mcp", *self.flags])
        return mcp.Client(server, mode=mode)

    async def test_every_tool_in_both_eras(self) -> None:
        calls: list[tuple[str, dict[str, Any], str]] = [
            ("solve", {"problem": "2+2?"}, '"answer":"4"'),
            ("ask", {"question": QUESTION, "method": "one-shot"}, '"answer":"Edinburgh"'),
            ("search", {"query": "Dracula", "k": 1}, '"id":"dracula"'),
            ("check", {"gold": "1/2", "text": "0.5"}, '"equal":true'),
        ]
        heard: list[str | None] = []

        async def listen(progress: float, total: float | None, message: str | None) -> None:
            heard.append(message)

        for mode, version in [("auto", "2026-07-28"), ("legacy", "2025-11-25")]:
            heard.clear()
            async with self.client(mode) as client:
                self.assertEqual(client.protocol_version, version)
                tools = {tool.name: tool for tool in (await client.list_tools()).tools}
                self.assertEqual(list(tools), [name for name, _, _ in calls])
                for name, arguments, expected in calls:
                    jsonschema.validate(arguments, tools[name].input_schema)
                    result: Any = await client.call_tool(name, arguments, progress_callback=listen)
                    self.assertIn(expected, result.content[0].text)
                    self.assertEqual(result.structured_content, json.loads(result.content[0].text))
                self.assertTrue((await client.call_tool("solve", {"problem": "FAIL"})).is_error)
            self.assertIn("#1 = 4", str(heard))

    async def test_cancelling_hangs_up_on_the_model(self) -> None:
        for mode in ["auto", "legacy"]:
            self.setUp()
            async with self.client(mode) as client:
                arguments = {"problem": "HANG", "method": "single"}
                call = asyncio.create_task(client.call_tool("solve", arguments))
                self.assertTrue(await asyncio.to_thread(hanging.wait, PATIENCE_SECONDS))
                call.cancel()
                self.assertTrue(await asyncio.to_thread(abandoned.wait, PATIENCE_SECONDS / 2))
                self.assertFalse((await client.call_tool("check", {"text": "4"})).is_error)

    async def test_a_silent_call_reports_progress(self) -> None:
        heard = asyncio.Event()

        async def listen(progress: float, total: float | None, message: str | None) -> None:
            if message == "Working":
                heard.set()

        async with self.client("auto") as client:
            arguments = {"problem": "HANG", "method": "single"}
            call = asyncio.create_task(client.call_tool("solve", arguments, None, listen))
            await asyncio.wait_for(heard.wait(), PATIENCE_SECONDS)
            call.cancel()


if __name__ == "__main__":
    unittest.main()
