"""What the page's tests share. With PONDER_SCREENSHOTS=FOLDER, each leaves a picture there."""

import os
import tempfile
import unittest
from collections.abc import Callable
from pathlib import Path
from typing import Any

from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.support.wait import WebDriverWait

ROOT = Path(__file__).resolve().parents[3]
PONDER = os.environ.get("PONDER_COMMAND", str(ROOT / "build" / "ponder"))

CHROMIUM_FLAGS = [
    "--headless=new",
    "--no-sandbox",  # CI runs as root
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--disable-background-networking",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]

# KaTeX writes each formula twice, for the eye and for screen readers. This puts its TeX in ⟦⟧.
READ_TEXTS = """
return [...document.querySelectorAll(arguments[0])].filter(n => n.checkVisibility()).map(node => {
  const copy = node.cloneNode(true);
  for (const formula of copy.querySelectorAll(".formula"))
    formula.replaceWith(`⟦${formula.querySelector("annotation").textContent}⟧`);
  return copy.textContent;
});
"""


class PageTest(unittest.TestCase):
    browser: Any
    maxDiff = None

    @classmethod
    def setUpClass(cls) -> None:
        options = webdriver.ChromeOptions()
        for flag in CHROMIUM_FLAGS:
            options.add_argument(flag)
        options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
        cls.browser = webdriver.Chrome(service=Service("/usr/bin/chromedriver"), options=options)
        cls.addClassCleanup(cls.browser.quit)

    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.set_screen(1200)

    def tearDown(self) -> None:
        if folder := os.environ.get("PONDER_SCREENSHOTS"):
            self.browser.save_screenshot(f"{folder}/{self.id().split('.')[-1]}.png")
        self.assertEqual(self.complaints(), [])

    def complaints(self) -> list[str]:
        """The exceptions, failed loads and breaches of policy since the last call."""
        return [entry["message"] for entry in self.browser.get_log("browser")]

    def set_screen(self, width: int, scheme: str = "light") -> None:
        metrics = {"width": width, "height": 800, "deviceScaleFactor": 1, "mobile": width < 500}
        media = {"features": [{"name": "prefers-color-scheme", "value": scheme}]}
        self.browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
        self.browser.execute_cdp_cmd("Emulation.setEmulatedMedia", media)

    def evaluate(self, expression: str) -> Any:
        return self.browser.execute_script(f"return {expression}")

    def find(self, selector: str) -> Any:
        return self.browser.find_element("css selector", selector)

    def texts(self, selector: str) -> list[str]:
        """The text of each visible element that matches."""
        return list(self.browser.execute_script(READ_TEXTS, selector))

    def ids(self, selector: str) -> list[int]:
        """The steps whose rows match, from the top."""
        rows = f"[...document.querySelectorAll('[role=treeitem]{selector}')]"
        return list(self.evaluate(f"{rows}.map(row => Number(row.dataset.id))"))

    def select(self, step: int) -> None:
        self.find(f'[data-id="{step}"]').click()

    def press(self, *keys: str) -> None:
        webdriver.ActionChains(self.browser, duration=0).send_keys(*keys).perform()

    def wait_until(self, condition: Callable[[], object], what: str) -> None:
        WebDriverWait(self.browser, 20, 0.05).until(lambda _: condition(), what)

    def wait_for(self, selector: str, *texts: str) -> None:
        self.wait_until(lambda: self.texts(selector) == list(texts), f"{selector} is not {texts}")
