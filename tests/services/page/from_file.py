"""The page that `ponder view` writes."""

import json
import random
import subprocess
import unittest
from typing import Any

from browser import PONDER, ROOT, PageTest
from selenium.webdriver.common.keys import Keys

MONEY = [
    "It costs $5 and then $10.",
    "From $5-$10, or $1.50/$2.",
    "So $5+$3=$8, and $.50+$.25 more.",
    "She has 5$ and he has 10$.",
    "5$+3$=8$",
    "$ 5 + $ 3 = $ 8",
    "$ 5 x $ 3",
    "It is $5 (in US$).",
    "Pay US$5 or A$7.",
    "Pay $20/hour, all in $.",
    "Tom has $x and Ann has $y.",
    "A costs $5\nB costs 6$",
    "The cafe is $$ and the bar is $$$.",
    "书$5，笔$x",
    "$3*$x",
    "Prices: $5,$6, $7, $8.",
]

MATHS = {
    r"Let $x^2 = 4$.": r"Let ⟦x^2 = 4⟧.",
    r"$5$ pens at $2 each": r"⟦5⟧ pens at $2 each",
    r"It is $5 or $x$ or $7.": r"It is $5 or ⟦x⟧ or $7.",
    r"Pay $8 ($\frac12$ off)": r"Pay $8 (⟦\frac12⟧ off)",
    r"the $n$th of $2 + xy$, $a, b, c$": r"the ⟦n⟧th of ⟦2 + xy⟧, ⟦a, b, c⟧",
    r"$3 \text{ red pens}$ and $x \to 0^+$": r"⟦3 \text{ red pens}⟧ and ⟦x \to 0^+⟧",
    r"Let $a,$ $b,$$c$ and $\pi $ be": r"Let ⟦a,⟧ ⟦b,⟧⟦c⟧ and ⟦\pi ⟧ be",
    r"so $ x + 1 $ is odd": r"so ⟦ x + 1 ⟧ is odd",
    r"$\$4$ and \$5": r"⟦\$4⟧ and $5",
    r"$[0, 1)$ and $2 \pi r$": r"⟦[0, 1)⟧ and ⟦2 \pi r⟧",
    r"\(25% \times $80\)": r"⟦25\% \times \$80⟧",
    r"\[a\\[2mm]b\] $$c$$ $$ab$$": r"⟦a\\[2mm]b⟧ ⟦c⟧ ⟦ab⟧",
    r"\begin{align*}a &= 1\end{align*}": r"⟦\begin{align*}a &= 1\end{align*}⟧",
    r"It is \boxed{\frac{1}{2}}.": r"It is ⟦\boxed{\frac{1}{2}}⟧.",
}

NOT_TYPESET = [r"\(\nosuch{x}\)", r"\(x", r"\boxed{1", r"\(\def\a{\a\a}\a\)", "$$", "$ $"]

MARKUP = "</script><img src=x onerror=alert(1)><b>&amp;</b><!--"

# The least contrast of any visible text with what lies behind it, as WCAG defines it.
LEAST_CONTRAST = """(() => {
  const channels = (colour) => colour.match(/[\\d.]+/g).map(Number);
  const linear = (c) => (c <= 10 ? c / 3294 : ((c / 255 + 0.055) / 1.055) ** 2.4);
  const light = ([r, g, b]) => 0.2126 * linear(r) + 0.7152 * linear(g) + 0.0722 * linear(b) + 0.05;
  const behind = (node) => {
    const colour = channels(getComputedStyle(node).backgroundColor);
    return colour[3] === 0 ? behind(node.parentElement) : colour;
  };
  const texts = [...document.body.querySelectorAll("*")].filter((node) =>
    node.checkVisibility() && [...node.childNodes].some((child) => child.data?.trim()));
  return Math.min(...texts.map((node) => {
    const ratio = light(channels(getComputedStyle(node).color)) / light(behind(node));
    return Math.max(ratio, 1 / ratio);
  }));
})()"""


def fixture(name: str) -> Any:
    return json.loads((ROOT / "tests/data/page" / f"{name}.json").read_text())


def chain(texts: list[str]) -> Any:
    """A trace in which each text is a rewrite of the one before."""
    trace = fixture("solve")
    step = {"kind": "solution", "state": "done", "chosen": False}
    trace["steps"][1:] = [step | {"id": i + 1, "parent": i, "text": t} for i, t in enumerate(texts)]
    return trace


class FromFile(PageTest):
    def show(self, trace: Any) -> None:
        page = self.folder / "page.html"
        command = [PONDER, "view", "-", "--out", str(page), "--quiet"]
        subprocess.run(command, input=json.dumps(trace), text=True, check=True)
        self.browser.get(page.as_uri())

    def open_step(self, step: int) -> None:
        """Quicker than a real click."""
        self.evaluate(f"document.querySelector('[data-id=\"{step}\"]').click()")

    def shown(self, texts: list[str]) -> list[str]:
        self.show(chain(texts))
        found = []
        for step in range(1, len(texts) + 1):
            self.open_step(step)
            found += self.texts(".solution .prose")
        return found

    def test_tree_shows_values_and_the_winning_path(self) -> None:
        self.show(fixture("solve"))
        self.assertEqual(self.texts(".answer p"), ["52"])
        self.assertEqual(self.ids(""), [0, 1, 3, 4, 5, 2])
        self.assertEqual(self.ids('[aria-level="3"]'), [3, 5])
        self.assertEqual(self.ids(".chosen"), [0, 1, 3])
        self.assertEqual(len(self.texts("#branches > path.chosen")), 2)
        self.assertEqual(self.texts(".gauge"), ["Q −55", "Q 80", "Q −20", "Q −90", "Q −100"])
        tags = ["1 false step", "✓ chosen", "1 false step", "cut off"]
        self.assertEqual(self.texts("#tree .tag"), tags)
        self.assertEqual(self.texts('[data-id="4"] .gist'), [r"answer ⟦\frac{102}{2}⟧"])
        self.assertEqual(self.texts("form"), [])

    def test_winner_opens_with_its_critique_and_changes(self) -> None:
        self.show(fixture("solve"))
        self.assertEqual(self.texts("#detail h2"), ["Solution 3"])
        self.assertEqual(self.texts("#detail dd"), ["52", "80, 80", "80", "30"])
        self.find("#detail summary").click()
        critiques = self.texts(".critique .prose")
        self.assertIn(r"The pens cost ⟦7 \times 12⟧, which is not 74", critiques[0])
        self.assertEqual(critiques[1:], ["It could be shorter."])
        self.assertEqual(self.texts(".edited del"), ["$74", "74", "$94", "94"])
        self.assertEqual(self.texts(".edited ins"), ["$84", "84", "$104", "52"])
        self.assertEqual(self.texts(".added"), ["Her half is", r"⟦\frac{104}{2} = 52⟧"])
        self.assertEqual(self.texts(".changed .note"), ["1 sentence unchanged"])
        fonts = "document.fonts.ready.then(f => [...f].filter(x => x.status == 'loaded'))"
        self.assertIn("KaTeX_Main", self.evaluate(f"{fonts}.then(f => f.map(x => x.family))"))

    def test_changes_account_for_every_word(self) -> None:
        rng = random.Random(1)
        words = ["so", "pens", "12", "$5", "left.", "\n", "and", "7.5", "书"]
        texts = [" ".join(rng.choices(words, k=25))]
        for _ in range(15):
            kept = texts[-1].split(" ")
            texts.append(" ".join(rng.choice(words) if rng.random() < 0.3 else w for w in kept))
        self.show(chain(texts))
        for step in range(2, len(texts) + 1):
            self.open_step(step)
            removed, added = ("".join(self.texts(f".changes {tag}")) for tag in ("del", "ins"))
            before, after = texts[step - 2] + added, texts[step - 1] + removed
            self.assertEqual(sorted("".join(before.split())), sorted("".join(after.split())))

    def test_false_steps_are_marked_in_text_and_in_formulas(self) -> None:
        self.show(fixture("solve"))
        self.select(4)
        self.assertEqual(
            self.texts("mark, .correction"), [r"⟦\frac{104}{2} = 51⟧ dollars", "should be 52"]
        )
        self.select(1)  # its false step follows letters of two and of four bytes
        self.assertEqual(self.texts("mark, .correction"), ["7 * $12 = $74", "should be 84"])
        self.assertEqual(self.texts("#detail dd"), ["94", "−40, −60", "−55", "12.5"])

    def test_money_is_not_maths(self) -> None:
        self.assertEqual(self.shown(MONEY), MONEY)

    def test_maths_is_typeset_among_prices(self) -> None:
        self.assertEqual(self.shown(list(MATHS)), list(MATHS.values()))

    def test_broken_maths_stays_as_written(self) -> None:
        self.assertEqual(self.shown(NOT_TYPESET), NOT_TYPESET)

    def test_arrow_keeps_its_size_under_the_policy(self) -> None:
        self.shown([r"\(\vec{v}\)"])
        self.assertAlmostEqual(self.find(".solution svg").rect["width"], 8, delta=1)
        self.assertTrue(all("inline style" in message for message in self.complaints()))

    def test_ask_shows_dead_ends_backtracks_and_citations(self) -> None:
        trace = fixture("ask")
        self.show(trace)
        self.assertEqual(self.ids(".chosen"), [0, 1, 4, 6, 7, 8])
        self.assertEqual(self.ids(".abandoned"), [2, 3])
        self.assertEqual(self.texts("#tree .tag"), ["dead end", "rejected", "✓ chosen"])
        self.assertEqual(self.texts('[data-id="3"] .line'), ["Backtrack", "back to step 1"])
        self.assertEqual(self.texts("blockquote"), [s["quote"] for s in trace["sources"]])
        self.find(".sources li:last-child button").click()
        self.assertEqual(self.texts(".result .prose"), [trace["steps"][6]["result"]])
        self.select(1)
        titles = ["Treasure Island", "Dracula", "Robert Louis Stevenson"]
        self.assertEqual(self.texts(".titles li"), titles)

    def test_search_that_was_cut_short_says_so(self) -> None:
        trace = fixture("ask") | {"stop": "timeout", "sources": []}
        running = {"kind": "call", "state": "running", "chosen": False, "id": 1, "parent": 0}
        trace["steps"] = [trace["steps"][0] | {"chosen": False}, running]
        del trace["steps"][0]["answer"]
        self.show(trace)
        self.assertEqual(self.texts(".stopped"), ["The search ran out of time."])
        self.assertEqual(self.texts(".answer p, #tree .tag"), ["Not reached", "unfinished"])

    def test_markup_stays_text_in_every_field(self) -> None:
        for name in ("solve", "ask"):
            trace = fixture(name) | {"model": MARKUP, "method": MARKUP, "seed": MARKUP}
            fields = {"text", "answer", "critique", "tool", "param", "result", "title", "quote"}
            for record in trace["steps"] + trace.get("sources", []):
                record.update(dict.fromkeys(fields & record.keys(), MARKUP))
            self.show(trace)
            for step in trace["steps"]:
                self.open_step(step["id"])
                self.assertEqual(set(self.texts(".prose, .answer p, #model")), {MARKUP})
                self.assertEqual(
                    self.evaluate("document.querySelectorAll('img, .prose *').length"), 0
                )

    def test_formula_cannot_make_a_link_or_load_a_picture(self) -> None:
        self.shown([r"\(\href{other.html}{x} \includegraphics{x.png} \htmlId{run}{y}\)"])
        self.assertEqual(len(self.texts(".solution .formula")), 1)
        self.assertEqual(self.texts(".solution :is(a, img, [id])"), [])

    def test_policy_refuses_markup_from_a_string(self) -> None:
        self.show(fixture("solve"))
        attempt = "try { document.body.innerHTML = 'x' } catch (error) { return error.name }"
        self.assertEqual(self.browser.execute_script(attempt), "TypeError")
        self.assertIn("TrustedHTML", "".join(self.complaints()))

    def test_keyboard_reaches_every_step_and_its_detail(self) -> None:
        self.show(fixture("solve"))
        self.press(Keys.TAB * 3)
        moves = [(Keys.LEFT, 1), (Keys.RIGHT, 3), (Keys.DOWN, 4), (Keys.DOWN, 5), (Keys.END, 2)]
        moves += [(Keys.DOWN, 2), (Keys.HOME, 0), (Keys.UP, 0), (Keys.DOWN * 3, 4), (Keys.UP, 3)]
        for key, step in moves:
            self.press(key)
            self.assertEqual(self.ids('[aria-selected="true"]:focus'), [step])
        self.press(Keys.ENTER, Keys.TAB, Keys.ENTER)  # the link to its parent
        self.assertEqual(self.texts("#detail:focus h2"), ["Solution 1"])
        self.press(Keys.ESCAPE)
        self.assertEqual(self.ids(":focus"), [1])

    def test_both_themes_are_legible(self) -> None:
        background = "getComputedStyle(document.body).backgroundColor"
        colours = {}
        for scheme in ("light", "dark"):
            self.set_screen(1200, scheme)
            for name in ("ask", "solve"):
                self.show(fixture(name))
                self.assertGreaterEqual(self.evaluate(LEAST_CONTRAST), 4.5)
            colours[scheme] = self.evaluate(background)
        self.assertNotEqual(colours["light"], colours["dark"])
        self.find("#theme").click()
        self.assertEqual(self.evaluate(background), colours["light"])

    def test_phone_never_scrolls_sideways(self) -> None:
        self.set_screen(320)
        wide = chain(
            ["x" * 300, r"\[" + "a + " * 60 + r"b\]", r"\(\frac{" + "1" * 90 + r"}{2}\)"] * 9
        )
        for trace in (fixture("ask"), wide, fixture("solve")):
            self.show(trace)
            for step in (0, 1, 2, 3, len(trace["steps"]) - 1):
                self.open_step(step)
                self.assertEqual(self.evaluate("document.documentElement.scrollWidth"), 320)
                self.assertLess(self.evaluate("detail.getBoundingClientRect().top"), 700)

    def test_thousands_of_steps_can_be_walked(self) -> None:
        self.show(chain(["The answer is 1."] * 3000))
        self.select(0)
        self.press(Keys.END, Keys.LEFT)
        self.assertEqual(self.texts("#detail h2"), ["Solution 2999"])

    def test_saved_trace_opens_again(self) -> None:
        self.show(fixture("ask"))
        downloads = {"behavior": "allow", "downloadPath": str(self.folder)}
        self.browser.execute_cdp_cmd("Browser.setDownloadBehavior", downloads)
        self.find("#save").click()
        saved = self.folder / "trace.json"
        self.wait_until(lambda: saved.exists() and saved.stat().st_size, "nothing was saved")
        self.assertEqual(json.loads(saved.read_text()), fixture("ask"))


if __name__ == "__main__":
    unittest.main()
