"""Measures `ponder check`: agreement with public labels, false steps, speed and worst cases.

    python3 bench/check.py [--build build] [--data ../shared/data] [--list]

It needs `pip install math-verify` for the peer's figures, unless given --no-peer.
"""

import argparse
import ctypes
import json
import logging
import random
import re
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

ROOT = Path(__file__).resolve().parent.parent
GSM8K_MODELS = ("6b_finetuning", "6b_verification", "175b_finetuning", "175b_verification")
Row = dict[str, Any]
Checker = Callable[[str, str], bool]


class Pair(NamedTuple):
    gold: str
    prediction: str
    label: bool


def read_rows(path: Path) -> list[Row]:
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def run_command(build: Path, pairs: list[tuple[str, str]], *flags: str) -> tuple[list[Row], float]:
    """The results of `ponder check --pairs`, and the seconds from its start to its exit."""
    lines = "".join(json.dumps({"gold": g, "prediction": p}) + "\n" for g, p in pairs).encode()
    command = [str(build / "ponder"), "check", "--pairs", "-", *flags]
    start = time.perf_counter()
    output = subprocess.run(command, input=lines, capture_output=True, check=True).stdout
    seconds = time.perf_counter() - start
    return [json.loads(line) for line in output.splitlines()], seconds


def run_pairs(build: Path, pairs: list[tuple[str, str]], *flags: str) -> list[Row]:
    return run_command(build, pairs, *flags)[0]


def labelled_sets(data: Path) -> dict[str, list[Pair]]:
    return {
        "answers": [
            Pair(r["gold"], r["prediction"], r["equal"])
            for r in read_rows(ROOT / "tests/data/answers.jsonl")
        ],
        "equivalence": [
            Pair(r["gold"], r["prediction"], bool(r["expected"]))
            for r in read_rows(data / "equivalence.jsonl")
            if not r.get("caveat")
        ],
        "outputs_gsm8k": [
            Pair(r["ground_truth"].split("A: ")[-1], r[m]["solution"], r[m]["is_correct"])
            for r in read_rows(data / "outputs_gsm8k_first660.jsonl")
            for m in GSM8K_MODELS
        ],
        "outputs_math_qwen": [
            Pair(r["gold"], r["response"], r["correct"])
            for r in read_rows(data / "outputs_math_qwen.jsonl")
        ],
    }


def math_verify() -> Checker:
    from math_verify import parse, verify  # type: ignore[import-untyped, unused-ignore]

    logging.disable(logging.CRITICAL)

    def check(gold: str, prediction: str) -> bool:
        # It finds LaTeX only between delimiters.
        has_delimiters = re.search(r"(?<!\\)\$|\\boxed|\\\(|\\\[", gold)
        return bool(verify(parse(gold if has_delimiters else f"${gold}$"), parse(prediction)))

    return check


def library(build: Path) -> Checker:
    ponder_check = ctypes.CDLL(str(build / "libponder.so")).ponder_check
    return lambda gold, text: bool(ponder_check(gold.encode(), text.encode(), None) == 1)


def timed(check: Checker, pairs: list[Pair]) -> tuple[int, float]:
    """How many verdicts match their label, and the seconds that they took."""
    start = time.perf_counter()
    agreed = sum(check(p.gold, p.prediction) == p.label for p in pairs)
    return agreed, time.perf_counter() - start


def share(part: int, whole: int) -> str:
    return f"{part}/{whole} ({100 * part / whole:.2f}%)"


def report_agreement(args: argparse.Namespace) -> None:
    ours, peer = library(args.build), None if args.no_peer else math_verify()
    for check in filter(None, (ours, peer)):
        check("1", "$x+1$")  # Neither pays for its start-up.
    for name, pairs in labelled_sets(args.data / "math").items():
        results, command_seconds = run_command(args.build, [(p.gold, p.prediction) for p in pairs])
        command_rate = len(pairs) / command_seconds
        missed = [p for p, r in zip(pairs, results, strict=True) if r["equal"] != p.label]
        seconds = timed(ours, pairs)[1]
        line = f"{name}: {share(len(pairs) - len(missed), len(pairs))}"
        line += f", {len(pairs) / seconds:.0f}/s ({command_rate:.0f}/s through the command)"
        if peer:
            agreed, peer_seconds = timed(peer, pairs)
            line += f"; Math-Verify {share(agreed, len(pairs))}, {len(pairs) / peer_seconds:.0f}/s"
            line += f"; {peer_seconds / seconds:.0f} times its speed"
            line += f" ({peer_seconds / command_seconds:.0f} through the command)"
        print(line)
        for pair in missed if args.list else []:
            print(f"    label {pair.label}: {pair.gold[-80:]!r} | {pair.prediction[-160:]!r}")


def report_math500(args: argparse.Namespace) -> None:
    """Lists every pair of differently written answers that is called equal, to be read."""
    rows = read_rows(args.data / "math/math500_first250.jsonl")
    answers = sorted({r["answer"] for r in rows})
    pairs = [(a, b) for a in answers for b in answers if a != b]
    results = run_pairs(args.build, [(a, f"\\boxed{{{b}}}") for a, b in pairs])
    equal = {tuple(sorted(p)) for p, r in zip(pairs, results, strict=True) if r["equal"]}
    print(f"MATH-500: of {len(pairs)} ordered pairs of answers, these are called equal:")
    for a, b in sorted(equal):
        print(f"    {a}  |  {b}")
    own = run_pairs(args.build, [(r["answer"], r["solution"]) for r in rows], "--steps")
    print(
        f"  solutions that give their own answer: {share(sum(r['equal'] for r in own), len(own))}"
    )
    flagged = sum(bool(r["false_steps"]) for r in own)
    print(f"  solutions with a false step: {share(flagged, len(own))}")


def with_wrong_result(solution: str, chance: random.Random) -> str | None:
    """Changes the result of one of the calculator's notes, wherever in its sentence that is."""
    notes = list(re.finditer(r"<<[^>=]*\d[-+*/)][^>=]*=([\d.]+)>>([\d,]*\.?\d+)", solution))
    if not notes:
        return None
    note = chance.choice(notes)
    right = float(note[1])
    wrong = chance.choice(
        [right + 1, right - 1, right + 10, right * 2 + 1, right + chance.randint(2, 9)]
    )
    text = f"{abs(wrong) + 2 * (abs(wrong) == right):.10g}"
    return f"{solution[: note.start(1)]}{text}>>{text}{solution[note.end() :]}"


def report_closing_prose(args: argparse.Namespace) -> None:
    """GSM8K's solutions without their #### line and their sums end as a chat model's do."""
    working = r"[$(]*\.?\d[-\d\s.,$%()+*/x]*=\s*(\$?)<<.*?>>"
    rows = read_rows(args.data / "math/gsm8k_test_first660.jsonl")
    parts = [r["answer"].split("\n#### ") for r in rows]
    pairs = [(gold, re.sub("<<.*?>>", "", re.sub(working, r"\1", text))) for text, gold in parts]
    found = sum(r["equal"] for r in run_pairs(args.build, pairs))
    print(f"gsm8k_test_first660, answer found in plain prose: {share(found, len(pairs))}")


def report_steps(args: argparse.Namespace) -> None:
    for name in ("gsm8k_train_first1000", "gsm8k_test_first660"):
        sound = [r["answer"] for r in read_rows(args.data / f"math/{name}.jsonl")]
        chance = random.Random(1)
        spoiled = [s for s in (with_wrong_result(s, chance) for s in sound) if s]
        for form, notes in (("as published", "$^"), ("without <<notes>>", "<<.*?>>")):
            shares = []
            for solutions, is_sound in ((sound, True), (spoiled, False)):
                texts = [re.sub(notes, "", s) for s in solutions]
                results = run_pairs(args.build, [("0", t) for t in texts], "--steps")
                shares.append(share(sum(bool(r["false_steps"]) for r in results), len(texts)))
                for result in results if args.list and is_sound else []:
                    for step in result["false_steps"]:
                        print(f"    {step['step']!r} should be {step['value']}")
            print(f"{name}, {form}: flagged {shares[0]}; with a wrong result {shares[1]}")


def hard_inputs() -> dict[str, str]:
    def boxed(formula: str) -> str:
        return f"\\boxed{{{formula}}}"

    megabyte = 1 << 20
    inputs = {
        "power tower": boxed("9^{" * 50 + "9" + "}" * 50),
        "10,000 brackets": boxed("(" * 10000 + "1" + ")" * 10000),
        "10,000 bare brackets": "So " + "(" * 10000 + "1" + ")" * 10000,
        "2,000 brackets": boxed("(" * 2000 + "1" + ")" * 2000),
        "huge factorial": boxed("(10^{9})!"),
        "large fractions": boxed(
            "+".join(f"\\frac{{3^{{9{i}}}}}{{7^{{9{i}}}}}" for i in range(100, 250))
        ),
        "long series": boxed("\\sum_{k=1}^{10^9} \\sin(k)/k"),
        "complex logarithms": boxed("+".join(f"\\ln(x+{i}i)^i" for i in range(200))),
        "chain of inequalities": boxed("<".join(f"{i}x^2" for i in range(300))),
        "matrix powers": boxed("\\begin{pmatrix}1&x\\\\2&3\\end{pmatrix}" * 100),
        "logarithms of unit size": boxed("\\sum_{k=1}^{3000} \\ln(0.6+0.8i)"),
        "long list": boxed(",".join(f"\\sqrt{{{i}}}" for i in range(350))),
    }
    for piece in (
        "answer is ",
        "\\boxed{",
        "\\boxed{}",
        "1+1=3 ",
        "$",
        "( ",
        "½",
        "答案是",
        "#### a\n",
        "<think>",
        "a\n\n",
        "1,",
        "=",
        "ответ",
        "(1 ",
        "1, 1 a ",
        "answer is " + "½" * 2000 + "?",
        "#### a ",
        "x<",
        "<th",
        "[t",
        "C(",
        "C_",
        "a-a-",
        "no real ",
        "answer is two and a ",
        "1,11",
        "\\pm 1",
        "2^9999/3^9999=1 ",
    ):
        for size in (4000, 60000, megabyte - 100):
            inputs[f"{size} bytes of {piece!r}"] = piece * (size // len(piece.encode()))
    return inputs


def report_worst_case(args: argparse.Namespace) -> None:
    ponder = ctypes.CDLL(str(args.build / "libponder.so"))
    ponder.ponder_false_steps_find.restype = ctypes.c_void_p
    ponder.ponder_false_steps_free.argtypes = [ctypes.c_void_p]
    calls: dict[str, Callable[[bytes], object]] = {
        "check": lambda text: ponder.ponder_check(text.replace(b"1", b"2", 1), text, None),
        "check against x": lambda text: ponder.ponder_check(b"x", text, None),
        "steps": lambda text: ponder.ponder_false_steps_free(
            ponder.ponder_false_steps_find(text, None)
        ),
    }
    times = []
    for name, text in hard_inputs().items():
        for call_name, call in calls.items():
            start = time.perf_counter()
            call(text.encode())
            times.append((time.perf_counter() - start, f"{call_name}, {name}"))
    print(f"slowest of {len(times)} hard calls:")
    for seconds, name in sorted(times, reverse=True)[: 12 if args.list else 3]:
        print(f"    {1000 * seconds:.1f} ms: {name[:60]}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--data", type=Path, default=ROOT.parent / "shared/data")
    parser.add_argument("--list", action="store_true", help="print each disagreement")
    parser.add_argument("--no-peer", action="store_true", help="leave out Math-Verify")
    args = parser.parse_args()
    args.build = args.build.resolve()
    for report in (
        report_agreement,
        report_math500,
        report_closing_prose,
        report_steps,
        report_worst_case,
    ):
        report(args)


if __name__ == "__main__":
    main()
