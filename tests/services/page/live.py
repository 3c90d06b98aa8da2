"""The page that `ponder serve` serves, in front of a mock model on loopback."""

import json
import os
import queue
import select
import socket
import subprocess
import threading
import unittest
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from browser import PONDER, ROOT, PageTest
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.select import Select

PROBLEM = "What do 7 pens cost at $12 each?"
WRONG = "The pens cost 7 * $12 = $74.\nThe answer is 74."
RIGHT = "The pens cost 7 * $12 = $84.\nThe answer is 84."
QUESTION = "Who wrote Treasure Island?"


class MockModel(ThreadingHTTPServer):
    """Grades at once. Any other reply about the task waits until the test has called say()."""

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), MockHandler)
        self.replies: queue.Queue[str | None] = queue.Queue()
        self.callers: list[socket.socket] = []  # of the replies that had to wait for say()

    def say(self, *replies: str | None) -> None:
        """None makes a request fail."""
        for reply in replies:
            self.replies.put(reply)

    def reply_to(self, messages: list[dict[str, str]], caller: socket.socket) -> str | None:
        prompt = "\n".join(message["content"] for message in messages)
        if PROBLEM not in prompt and QUESTION not in prompt:
            return "No."  # a probe of what the server can do
        if "Score:" in prompt:
            return f"Review: Checked.\nScore: {80 if RIGHT in prompt else -40}"
        self.callers.append(caller)
        return self.replies.get()


class MockHandler(BaseHTTPRequestHandler):
    server: MockModel

    def do_GET(self) -> None:
        self.send(200 if self.path == "/v1/models" else 404, {"data": [{"id": "mock"}]})

    def do_POST(self) -> None:
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        text = self.server.reply_to(request["messages"], self.connection)
        if text is None:
            self.send(403, {"error": {"message": "the <b>mock</b> is out of order"}})
        else:
            self.send(200, {"choices": [{"message": {"content": text}, "finish_reason": "stop"}]})

    def send(self, status: int, value: object) -> None:
        with suppress(ConnectionError):  # a search that was stopped has hung up
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(value).encode())

    def log_message(self, *_: Any) -> None:
        pass


def turn(tool: str, param: str) -> str:
    return f"##Analysis: Next.\n##Function: {tool}\n##Param: {param}"


class Live(PageTest):
    def serve(self, *flags: str, key: str = "") -> None:
        self.model = self.enterContext(MockModel())
        threading.Thread(target=self.model.serve_forever, args=(0.02,), daemon=True).start()
        self.addCleanup(self.model.shutdown)
        url = f"http://127.0.0.1:{self.model.server_port}/v1"
        command = [PONDER, "serve", "--port", "0", "--json", "--url", url, "-m", "mock", *flags]
        env = os.environ | {"PONDER_SERVE_KEY": key}
        self.server = self.enterContext(subprocess.Popen(command, stdout=subprocess.PIPE, env=env))
        self.addCleanup(self.server.kill)
        self.addCleanup(self.browser.get, "about:blank")
        assert self.server.stdout
        self.browser.get(json.loads(self.server.stdout.readline())["url"])

    def search(self, method: str, text: str) -> None:
        self.wait_for("#model", "mock")
        Select(self.find("#method")).select_by_visible_text(method)
        self.find("#task").clear()
        self.find("#task").send_keys(text, Keys.ENTER)

    def expect_failed_loads(self, *reasons: str) -> None:
        found = self.complaints()
        self.assertEqual(len(found), len(reasons), found)
        for message, reason in zip(found, reasons, strict=True):
            self.assertIn(reason, message)

    def test_tree_grows_as_the_model_replies(self) -> None:
        self.serve()
        self.search("paper", PROBLEM)
        self.wait_for("#tree .tag", "solving…")
        self.assertEqual(self.texts("#run, #summary .prose"), ["Stop", PROBLEM])

        self.model.say(WRONG)
        self.wait_for("#tree .tag", "1 false step", "criticising…")
        self.assertEqual(self.texts(".gauge"), ["Q −40", "Q −40"])
        self.select(1)
        self.assertEqual(self.texts("mark"), ["7 * $12 = $74"])

        self.model.say("The product is wrong.")
        self.wait_for("#tree .tag", "1 false step", "rewriting…")
        self.assertEqual(self.texts(".critique .prose"), ["The product is wrong."])

        self.model.say(*[RIGHT] * 100)
        self.wait_for(".answer p", "84")
        self.assertEqual(self.ids(".chosen"), [0, 1, 3])
        self.assertEqual(self.ids('[aria-selected="true"]:focus'), [1])  # where the reader left it
        self.press(Keys.RIGHT)
        self.assertEqual(self.texts(".changes :is(del, ins)"), ["$74", "$84", "74", "84"])
        self.assertEqual(self.texts("#run, #status"), ["Search", "Answer: 84"])

    def test_question_is_answered_past_a_dead_end(self) -> None:
        base = str(self.folder / "base.kb")
        passages = str(ROOT / "examples/passages.jsonl")
        add = [PONDER, "kb", "add", base, passages, "--embed", "none"]
        subprocess.run(add, check=True, capture_output=True)
        self.serve("--kb", base)
        self.wait_for("#model", "mock")
        self.find("[value=ask]").click()
        self.search("dq", QUESTION)

        # The first reading finds nothing, so the model takes turns.
        self.model.say(
            "Answer: unknown\nBecause: I see nothing.",
            turn("ArticleRetriever", "Frankenstein"),
            turn("Finish", "Failed"),
        )
        self.wait_for("#tree .tag", "dead end", "thinking…", "rejected")
        self.assertEqual(self.texts('[data-id="6"] .line'), ["Backtrack", "back to step 3"])

        self.model.say(
            turn("ArticleRetriever", "Mozart"),
            turn("PageRetriever", "Wolfgang Amadeus Mozart"),
            turn("Finish", "Success"),
            "Answer: Robert Louis Stevenson\nBecause: The page says so.",
        )
        self.wait_for(".answer p", "Robert Louis Stevenson")
        self.assertIn("an adventure novel by Robert Louis Stevenson", self.texts("blockquote")[0])
        self.assertEqual(self.ids(".abandoned"), [5, 6])

    def test_keyboard_alone_runs_a_search(self) -> None:
        self.serve()
        self.wait_for("#model", "mock")
        self.assertIn("--kb FILE", self.texts("#no-source")[0])
        self.assertFalse(self.find("[value=ask]").is_enabled())
        self.model.say(RIGHT)
        self.press(PROBLEM, Keys.TAB * 2, "single", Keys.TAB, Keys.ENTER)
        self.wait_for(".answer p", "84")
        self.press(Keys.TAB, Keys.UP)
        self.assertEqual(self.texts("#detail h2"), ["Problem"])

    def test_stop_keeps_the_tree_and_frees_the_form(self) -> None:
        self.set_screen(360, "dark")
        self.serve()
        self.model.say(WRONG)
        self.search("paper", PROBLEM)
        self.wait_for("#tree .tag", "1 false step", "criticising…")
        self.wait_until(lambda: len(self.model.callers) == 2, "no critique was asked for")
        self.find("#run").click()
        hung_up, _, _ = select.select(self.model.callers[1:], [], [], 10)
        self.assertTrue(hung_up)
        self.wait_for(".stopped", "The search was stopped.")
        self.assertEqual(self.texts("#tree .tag"), ["1 false step", "unfinished"])
        self.assertEqual(self.texts("#error"), [])
        self.assertEqual(self.evaluate("document.documentElement.scrollWidth"), 360)

        self.model.say(RIGHT, RIGHT)  # the request that was left behind takes one
        self.search("single", PROBLEM)
        self.wait_for(".answer p", "84")
        self.assertEqual(self.ids(""), [0, 1])

    def test_key_is_asked_for_and_stored_nowhere(self) -> None:
        self.serve(key="sesame")
        self.wait_for("form label[for=key]", "This server needs its key")
        self.assertEqual(self.texts("#error, #task-form"), [])
        self.press("wrong", Keys.ENTER)
        self.wait_for("#error", "The server did not accept that key.")
        self.press("sesame", Keys.ENTER)
        self.model.say(RIGHT)
        self.search("single", PROBLEM)
        self.wait_for(".answer p", "84")
        kept = "[localStorage.length, sessionStorage.length, document.cookie, location.search]"
        self.assertEqual(self.evaluate(kept), [0, 0, "", ""])
        self.expect_failed_loads("401", "401")

    def test_failures_are_told_in_words(self) -> None:
        self.serve()
        self.search("single", " ")
        self.wait_until(lambda: "empty" in "".join(self.texts("#error")), "no word of the problem")
        self.expect_failed_loads("400")

        self.model.say(None)
        self.search("single", PROBLEM)
        self.wait_for(".stopped", "The search failed.")
        self.assertIn("the <b>mock</b> is out of order", self.texts("#error")[0])

    def test_server_that_dies_leaves_the_tree(self) -> None:
        self.serve()
        self.search("single", PROBLEM)
        self.wait_for("#tree .tag", "solving…")
        self.server.kill()
        self.wait_for("#error", "The connection broke before the search was over.")
        self.assertEqual(self.texts("#tree .tag"), ["unfinished"])
        self.search("single", PROBLEM)
        self.wait_for("#error", "The server cannot be reached. Is ponder serve still running?")
        self.expect_failed_loads("net::ERR_", "net::ERR_CONNECTION_REFUSED")


if __name__ == "__main__":
    unittest.main()
