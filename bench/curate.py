"""Makes the figures of `ponder curate`. Each part is run by its name.

scale       groups and ranks a made-up log of a million lines
wordings    merges paraphrases, and keeps apart questions that differ in one point
conflicts   holds the groups of dq_reliable.json whose answers conflict, with no model
kinds       tells facts, opinions and unclear questions apart
facts       votes on a log of known facts with wrong answers mixed in
opinions    summarises answers with known viewpoints
aggregator  trains a small model on exported summaries, and runs `opinions` with it
road        answers what `facts` held, asks its base two-hop questions, and compares the bare model

The files data/curate_*.tsv are model-labelled, and the firms and people in them that no atlas or
encyclopedia has are invented. The thresholds were chosen on their `train` rows.
"""

import argparse
import csv
import itertools
import json
import math
import os
import random
import re
import subprocess
import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import kb_common as common

Row = common.Row
SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
WRONG_SHARE = 0.25


def table(name: str, split: str) -> list[Row]:
    with (Path(__file__).parent / f"data/curate_{name}.tsv").open(encoding="utf-8") as lines:
        rows = csv.DictReader(lines, delimiter="\t", quoting=csv.QUOTE_NONE)
        return [row for row in rows if row["split"] == split]


def share(hits: int, count: int) -> str:
    """With Wilson's 95% interval."""
    if count == 0:
        return "none"
    z2 = 1.96**2
    middle = (hits + z2 / 2) / (count + z2)
    half = 1.96 * math.sqrt(hits * (count - hits) / count + z2 / 4) / (count + z2)
    low, high = max(0.0, middle - half), middle + half
    return f"{hits}/{count} = {100 * hits / count:.1f}% ({100 * low:.0f} to {100 * high:.0f})"


def tokens(usage: Row) -> int:
    return int(usage["prompt_tokens"] - usage["cached_tokens"] + usage["completion_tokens"])


def ponder(*words: object) -> Row:
    result: Row = json.loads(subprocess.check_output([common.PONDER, *map(str, words), "--json"]))
    return result


def model_flags(args: argparse.Namespace) -> list[object]:
    flags = ["--threads", args.threads, "--cache", args.work / "replies.jsonl"]
    return flags + (["-m", args.model] if args.model else [])


def message_row(question: str, answer: str | None) -> Row:
    turns = [("user", question)] + ([("assistant", answer)] if answer else [])
    return {"messages": [{"role": role, "content": text} for role, text in turns]}


class Run:
    """Curates a log into a new base, and reads what became of each wording."""

    def __init__(self, args: argparse.Namespace, name: str, log: Path, *flags: object) -> None:
        self.base, self.out = args.work / f"{name}.kb", args.work / f"{name}.results.jsonl"
        for old in [self.base, self.out, *args.work.glob(f"{name}.*.csv")]:
            old.unlink(missing_ok=True)
        command = ["curate", log, "--kb", self.base, "--quiet", *model_flags(args), *flags]
        self.groups = ponder(*command, "--dry-run")["top"]
        self.counts = ponder(*command, "--out", self.out, "--parallel", 16)
        results = {row["question"]: row for row in common.read_rows(self.out)[1:]}
        self.by_wording = {
            wording: results[group["question"]]
            for group in self.groups
            for wording in [group["question"], *group["spellings"]]
        }

    def cost(self) -> str:
        used, guess = tokens(self.counts["usage"]), self.counts["estimated_tokens"]
        return f"{used:,} uncached tokens (estimated {guess:,})"


def write_log(path: Path, turns: Sequence[tuple[str, str | None]]) -> Path:
    common.write_rows(path, (message_row(*turn) for turn in turns))
    return path


def retyped(question: str, rng: random.Random) -> str:
    bare = question.rstrip("?？")
    return rng.choice([question, question, bare, bare.lower(), f"{bare} ?", f"{question}?"])


# ---- scale ----

FORMS = [
    ["What is {}?", "What's {}?", "Please tell me what {} is", "Waht is {}?"],
    ["Where is {}?", "Where is {} located?", "Do you know where {} is?"],
    ["Who founded {}?", "Who is the founder of {}?"],
    ["Why is {} famous?", "How come {} is famous?", "Why is {} famuos?"],
    *([f"What happened to {{}} in {year}?"] for year in range(1950, 2000)),
    *([f"What did not happen to {{}} in {year}?"] for year in range(1950, 1960)),
]


def scale_turns(data: Path, lines: int) -> Iterator[tuple[int, str, str]]:
    """Half the lines follow Zipf's law, and half are drawn evenly from about 1.4 million."""
    rng = random.Random(0)
    rows = [
        row
        for name in ("hotpotqa_dev", "hotpotqa_train")
        for row in common.read_rows(data / f"qa/{name}_corpus.jsonl")
    ]
    pages = list({re.sub(r"\W|\bthe\b|\ban?\b", "", r["title"].lower()): r for r in rows}.values())
    count = len(pages) * len(FORMS)
    for _ in range(lines):
        meant = int(count ** rng.random()) - 1 if rng.random() < 0.5 else rng.randrange(count)
        page, form = pages[meant % len(pages)], FORMS[meant // len(pages)]
        wording = form[0] if rng.random() < 0.7 else rng.choice(form)
        yield meant, retyped(wording.format(page["title"]), rng), page["text"][:400]


def scale(args: argparse.Namespace) -> None:
    log, truth = args.work / "million.jsonl", args.work / "million.truth.json"
    if not truth.exists():
        meanings = {}
        with log.open("w", encoding="utf-8") as out:
            for meant, question, answer in scale_turns(args.data, 1_000_000):
                meanings[question.strip()] = meant
                out.write(json.dumps(message_row(question, answer), ensure_ascii=False) + "\n")
        truth.write_text(json.dumps(meanings), encoding="utf-8")
        print("Made the log; run this again to time it.")
        return
    command = ["curate", log, "--kb", args.work / "million.kb", "--dry-run", "--json", "--quiet"]
    started = time.perf_counter()
    child = subprocess.Popen([common.PONDER, *map(str, command)], stdout=subprocess.PIPE)
    assert child.stdout
    output = child.stdout.read()
    usage = os.wait4(child.pid, 0)[2]
    seconds = time.perf_counter() - started
    plan, meanings = json.loads(output), json.loads(truth.read_text(encoding="utf-8"))
    mixed = [
        g for g in plan["top"] if len({meanings[w] for w in [g["question"], *g["spellings"]]}) > 1
    ]
    print(f"{log.stat().st_size / 1e6:.0f} MB, {plan['asked']:,} lines, {len(meanings):,} wordings")
    print(f"of {len(set(meanings.values())):,} questions, in {plan['groups']:,} groups")
    print(f"{seconds:.1f} s, {usage.ru_utime + usage.ru_stime:.1f} s of processor time")
    print(f"{usage.ru_maxrss // 1024} MiB")
    print(f"Of the top {len(plan['top']):,} groups, {len(mixed)} mix two questions:", mixed[:5])


# ---- conflicts ----


def fate(result: Row | None) -> str:
    if not result or result["kind"] == "unclear":
        return "dropped"
    return "stored" if "answer" in result else f"held: {result['reason']}"


def conflicts(args: argparse.Namespace) -> None:
    log = args.data / "qa/dq_reliable.json"
    rows = json.loads(log.read_text(encoding="utf-8"))
    run = Run(args, "dq", log, "--samples", 0)
    merged = sum(bool(group["spellings"]) for group in run.groups)
    print(f"{run.counts['groups']:,} groups, {merged} of them with several wordings")
    print(Counter(fate(run.by_wording[group["question"]]) for group in run.groups))
    for labels in table("conflicts", args.split):
        asked = [rows[int(number)]["q"].strip() for number in labels["rows"].split()]
        fates = [fate(run.by_wording.get(question)) for question in asked]
        print(
            f"{labels['label']}: stored {share(fates.count('stored'), len(fates))}", Counter(fates)
        )
        for question, found in zip(asked, fates, strict=True):
            if args.verbose and (found == "stored") == (labels["label"] == "conflict"):
                print("   ", question, run.by_wording.get(question, {}).get("candidates"))


# ---- wordings ----


def wordings(args: argparse.Namespace) -> None:
    rows = table("wordings", args.split)
    for has_answers in (False, True):
        turns = [
            (
                row[key],
                (row["answer"] if key != "contrast" else "Ask Zed.") if has_answers else None,
            )
            for row in rows
            for key in ("question", "question", "paraphrase", "contrast")
        ]
        run = Run(args, "wordings", write_log(args.work / "wordings.jsonl", turns), "--samples", 0)
        print("With answers:" if has_answers else "Questions alone:")
        for key in ("paraphrase", "contrast"):
            merged = [
                row
                for row in rows
                if run.by_wording.get(row[key], 0) is run.by_wording.get(row["question"])
            ]
            chinese = sum(not row["question"].isascii() for row in merged)
            print(f"    {key} merged: {share(len(merged), len(rows))}, {chinese} in Chinese")
            for row in rows if args.verbose else []:
                if (row in merged) == (key == "contrast"):
                    print("       ", row["question"], "/", row[key])


# ---- kinds ----


def kinds(args: argparse.Namespace) -> None:
    rows = table("kinds", args.split)
    log = write_log(args.work / "kinds.jsonl", [(row["question"], None) for row in rows])
    run = Run(args, "kinds", log, "--samples", 1)
    found: dict[str, Counter[str]] = defaultdict(Counter)
    for row in rows:
        result = run.by_wording.get(row["question"], {"kind": "unclear"})
        found[row["kind"]][result["kind"]] += 1
        if args.verbose:
            odds = [round(p, 2) for p in result.get("kind_probabilities", [])]
            print(row["kind"], result["kind"], odds, row["question"])
    for kind, counts in found.items():
        print(f"{kind}: {share(counts[kind], counts.total())}", counts)
    print(run.cost())


# ---- facts ----


def worded(fact: Row, value: str, rng: random.Random) -> str:
    sentence: str = fact["sentence"].format(value)
    if fact["sentence"] == "{}" or not sentence.isascii():
        return rng.choice([sentence, sentence, value])
    return rng.choice(
        [
            sentence,
            sentence,
            value,
            f"Sure! {sentence}",
            f"{sentence} Let me know if you need more.",
        ]
    )


def fact_turns(facts: list[Row], seed: int) -> Iterator[tuple[str, str, bool]]:
    """Each question is asked 2 to 12 times. Two in three wrong answers make the same mistake."""
    rng = random.Random(seed)
    for fact in facts:
        wrong = fact["wrong"].split("|")
        for turn in range(rng.randint(2, 12)):
            is_right = rng.random() >= WRONG_SHARE
            value = rng.choice(fact["right"].split("|") if is_right else [wrong[0], *wrong])
            other = retyped(rng.choice([fact["question"], fact["paraphrase"]]), rng)
            yield fact["question"] if turn < 2 else other, worded(fact, value, rng), is_right


def states_right(fact: Row, answer: str) -> bool:
    """Grades what a model wrote. It cannot grade an explanation, and calls that wrong."""
    if fact["sentence"] == "{}" and re.match("No|不", fact["right"]):
        return bool(re.match(r"(?i)no\b|.{0,8}不(?!知)", answer))

    answer = answer.replace("ł", "l")

    def names(values: str) -> bool:
        return any(
            re.search(rf"(?i)(?<![a-z0-9]){re.escape(value)}(?![a-z0-9])", answer)
            for value in values.split("|")
        )

    return names(fact["right"]) and not names(fact["wrong"])


def facts(args: argparse.Namespace) -> None:
    rows = table("facts", args.split)
    turns = list(fact_turns(rows, args.seed))
    logged = {answer: is_right for _, answer, is_right in turns}
    log = write_log(
        args.work / "facts.jsonl", [(q, a if args.answers else None) for q, a, _ in turns]
    )
    run = Run(args, "facts" if args.answers else "questions", log, "--samples", args.samples)
    print(f"{len(rows)} facts, {len(turns)} lines, {run.counts['groups']} groups; {run.cost()}")
    print("One logged answer is right:", share(sum(right for *_, right in turns), len(turns)))
    for language, is_english in (("all", None), ("English", True), ("Chinese", False)):
        chosen = [row for row in rows if is_english in (None, row["question"].isascii())]
        counts: Counter[str] = Counter()
        for fact in chosen:
            result = run.by_wording.get(fact["question"], {})
            answer, sample = result.get("answer", ""), result.get("sampled", [""])[0]
            forms = fact["right"].split("|")
            is_right = bool(answer) and (
                states_right(fact, answer) or (answer in logged and any(f in answer for f in forms))
            )
            counts.update(stored=bool(answer), right=is_right, sample=states_right(fact, sample))
            if args.verbose and language == "all" and not is_right:
                print("   ", fact["question"], fate(result), answer, result.get("candidates"))
        print(
            f"{language}: stored {share(counts['stored'], len(chosen))}; right "
            f"{share(counts['right'], counts['stored'])}; one sample of the model "
            f"{share(counts['sample'], len(chosen))}"
        )


# ---- opinions ----


def by_question(split: str) -> dict[str, list[Row]]:
    rows = table("opinions", split)
    return {q: list(views) for q, views in itertools.groupby(rows, lambda row: row["question"])}


def opinion_turns(questions: dict[str, list[Row]], seed: int) -> Iterator[tuple[str, str]]:
    """Every wording of every viewpoint is given once; some answers hold two of them."""
    rng = random.Random(seed)
    for question, views in questions.items():
        wordings = [wording for view in views for wording in view["wordings"].split("|")]
        rng.shuffle(wordings)
        while wordings:
            count = 2 if len(wordings) > 1 and rng.random() < 0.2 else 1
            yield question, (" " if question.isascii() else "").join(wordings[:count])
            wordings = wordings[count:]


def score_summaries(run: Run, questions: dict[str, list[Row]], field: str, verbose: bool) -> None:
    """A viewpoint is covered by each sentence that matches its pattern."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for question, views in questions.items():
        summary = run.by_wording.get(question, {}).get(field, "")
        sentences = re.split(r"(?<=[.!?。！])", summary)
        found = [sum(bool(re.search(v["pattern"], s, re.I)) for s in sentences) for v in views]
        for language in ("all", "English" if question.isascii() else "Chinese"):
            counts[language].update(
                views=len(views),
                covered=sum(n > 0 for n in found),
                repeated=sum(n > 1 for n in found),
            )
        if verbose:
            print("   ", found, question, summary)
    for language, count in counts.items():
        covered = share(count["covered"], count["views"])
        print(f"{field}, {language}: covers {covered}, repeats {count['repeated']}")


def opinions(args: argparse.Namespace, *flags: object) -> None:
    questions = by_question(args.split)
    log = write_log(args.work / "opinions.jsonl", list(opinion_turns(questions, args.seed)))
    run = Run(args, "opinions", log, "--samples", args.samples, *flags)
    print(f"{run.counts['opinions']} of {len(questions)} summarised; {run.cost()}")
    score_summaries(run, questions, "answer", args.verbose)
    score_summaries(run, questions, "draft", False)


TOPICS = """camping;running;cycling to work;learning Latin;keeping chickens;online shopping;
night trains;cooking at home;joining a gym;living on a boat;home schooling;buying used clothes;
solar panels;cruise holidays;meditation;tipping;daylight saving time;self-checkouts;audiobooks;
standing desks;credit cards;gardening;living with roommates;video games;boarding schools;zoos;
fast fashion;getting up early;freelancing;online dating;keeping a diary;cold showers"""


def aggregator(args: argparse.Namespace) -> None:
    """The teacher writes the viewpoints too, since this log has no answers."""
    asked = [(f"What do you think of {topic.strip()}?", None) for topic in TOPICS.split(";")]
    turns = [*asked, *opinion_turns(by_question("train"), args.seed)]
    teacher = Run(args, "teacher", write_log(args.work / "teacher.jsonl", turns), "--samples", 4)
    data, adapter = args.work / "summaries.jsonl", args.work / "aggregator"
    exported = ponder("export", "summaries", teacher.out, "--out", data)
    print(f"{exported['rows']} summaries exported; {teacher.cost()}")
    if not (adapter / "adapter_model.safetensors").exists():
        flags = ["-m", SMALL_MODEL, "--threads", args.threads, "--epochs", 3, "--validation", 0]
        print(ponder("train", "adapter", data, "--out", adapter, *flags))
    for name in (SMALL_MODEL, adapter):
        print(f"--aggregator {name}")
        opinions(args, "--aggregator", name)


# ---- road ----

TWO_HOPS = {
    "Where was the founder of Brindlewick Cycles born?": "Porsund",
    "Where does the designer of the Brindlewick Heron live?": "Eskdale Cross",
    "Where is the company that makes the Heron's battery based?": "Kestrel Bay",
    "Where was the director of Rashomon born?": "Tokyo",
    "青鹭单车的创始人出生在哪里？": "临溪镇",
    "《史记》的作者出生在哪里？": "龙门",
}


def review(held: Path, base: Path) -> None:
    """Fills in the known answers of the held questions, and adds them to the base."""
    known = {fact["question"]: fact["right"].split("|")[0] for fact in table("facts", "test")}
    with held.open(encoding="utf-8-sig", newline="") as lines:
        rows = list(csv.DictReader(lines))
    for row in rows:
        asked = [row["question"], *row["spellings"].split("\n")]
        row["answer"] = next((known[wording] for wording in asked if wording in known), "")
    with held.open("w", encoding="utf-8", newline="") as out:
        writer = csv.DictWriter(out, rows[0].keys())
        writer.writeheader()
        writer.writerows(rows)
    print(ponder("kb", "add", base, held)["pairs"], "held pairs added back")


def road(args: argparse.Namespace) -> None:
    questions, ours, bare = (args.work / f"road.{name}.jsonl" for name in ("q", "ask", "bare"))
    common.write_rows(questions, ({"q": q, "a": a} for q, a in TWO_HOPS.items()))
    for old in (ours, bare):
        old.unlink(missing_ok=True)
    base = args.work / "facts.kb"
    review(args.work / "facts.held.csv", base)
    print(ponder("compare", ours, bare, "--ask", questions, "--kb", base, *model_flags(args)))
    for path in (ours, bare):
        rows = common.read_rows(path)[1:]
        right = sum(TWO_HOPS[row["question"]] in (row["answer"] or "") for row in rows)
        cost = sum(tokens(row["usage"]) for row in rows)
        print(f"{path.name}: names the answer in {share(right, len(rows))}; {cost:,} tokens")
        for row in rows if args.verbose else []:
            print("   ", row["question"], row["answer"])


def main() -> None:
    parts = [scale, wordings, conflicts, kinds, facts, opinions, aggregator, road]
    parser = common.parser(__doc__)
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.add_argument("--only", nargs="+", choices=[part.__name__ for part in parts])
    parser.add_argument("--work", type=Path, default=common.ROOT / "build/bench-curate")
    parser.add_argument("--split", choices=["test", "train"], default="test")
    parser.add_argument("--model", help="in place of the default model")
    parser.add_argument("--threads", type=int, default=0)
    parser.add_argument("--samples", type=int, default=5)
    parser.add_argument("--seed", type=int, default=0, help="of the made-up logs")
    parser.add_argument("--no-answers", dest="answers", action="store_false", help="for `facts`")
    parser.add_argument("--verbose", action="store_true", help="show single questions")
    args = parser.parse_args()
    args.work.mkdir(parents=True, exist_ok=True)
    for part in parts:
        if not args.only or part.__name__ in args.only:
            print(f"## {part.__name__}", flush=True)
            part(args)


if __name__ == "__main__":
    main()
