// What changed between a solution and its parent. Lines that resemble each other are paired and
// then compared word by word, so that a solution written afresh does not come out as confetti.

const LEAST_RESEMBLANCE = 0.5;
const MAX_COMPARISONS = 250_000;

// A number or a price is one word, and Chinese is compared by the character.
const WORD = /\s+|(?:\\?\$)?\d+(?:[.,]\d+)*|\\\$|\p{sc=Han}|[\p{L}\p{M}]+|./gsu;

// Whether a line is over, given the white space after it. The "1." of a list ends nothing.
function isOver(line, gap) {
  const last = line.at(-1).source;
  return gap.includes("\n") || last === "。" || (gap && line.length > 2 && /^[.?]$/.test(last));
}

// The text as lines of words, a sentence to a line. A formula is one word. Each word has the `gap`
// of white space before it.
function linesOfWords(text) {
  const words = splitMaths(text).flatMap((piece) =>
    piece.tex ? piece : piece.source.match(WORD).map((source) => ({ source })),
  );
  const lines = [];
  let gap = "";
  for (const word of words) {
    if (!word.source.trim()) {
      gap = word.source;
      continue;
    }
    if (lines.length === 0 || isOver(lines.at(-1), gap)) lines.push([{ ...word, gap: "" }]);
    else lines.at(-1).push({ ...word, gap });
    gap = "";
  }
  return lines;
}

// Pairs items of two lists in order, for the greatest total `merit`. Returns [old, new] for every
// item, with undefined for a missing partner.
function align(olds, news, merit) {
  if (olds.length * news.length > MAX_COMPARISONS)
    return [...olds.map((old) => [old, undefined]), ...news.map((item) => [undefined, item])];

  // best[i][j] is the most that the lists can earn from olds[i] and news[j] on.
  const best = Array.from({ length: olds.length + 1 }, () => new Float64Array(news.length + 1));
  for (let i = olds.length - 1; i >= 0; i--)
    for (let j = news.length - 1; j >= 0; j--) {
      const paired = merit(olds[i], news[j]) + best[i + 1][j + 1];
      best[i][j] = Math.max(paired, best[i + 1][j], best[i][j + 1]);
    }

  const pairs = [];
  for (let i = 0, j = 0; i < olds.length || j < news.length; ) {
    if (i < olds.length && best[i][j] === best[i + 1][j]) pairs.push([olds[i++], undefined]);
    else if (best[i][j] === best[i][j + 1]) pairs.push([undefined, news[j++]]);
    else pairs.push([olds[i++], news[j++]]);
  }
  return pairs;
}

function comparableLine(words) {
  const sources = words.map((word) => word.source);
  return { words, key: sources.join(" "), vocabulary: new Set(sources) };
}

// The share of their words that two lines have in common, or 0 if it is too small to pair them.
function resemblance(a, b) {
  let shared = 0;
  for (const word of a.vocabulary) if (b.vocabulary.has(word)) shared++;
  const share = (2 * shared) / (a.vocabulary.size + b.vocabulary.size);
  return share >= LEAST_RESEMBLANCE ? share : 0;
}

// Words that were removed ("del") or added ("ins"). The gap before the first stays outside.
function edit(name, words) {
  const marked = words.map((word, i) => [i > 0 && word.gap, renderPiece(word)]);
  return words.length > 0 && [words[0].gap, element(name, marked)];
}

// One line with its edits in place.
function editedLine(before, after) {
  const parts = [];
  const removed = [];
  const added = [];
  const flush = () => parts.push(edit("del", removed.splice(0)), edit("ins", added.splice(0)));
  for (const [old, word] of align(before, after, (a, b) => Number(a.source === b.source))) {
    if (!word) removed.push(old);
    else if (!old) added.push(word);
    else {
      flush();
      parts.push(word.gap || old.gap, renderPiece(word));
    }
  }
  flush();
  return parts;
}

function changedLine([old, line]) {
  if (!line) return element("li.removed", passage(edit("del", old.words)));
  if (!old) return element("li.added", passage(edit("ins", line.words)));
  return element("li.edited", passage(editedLine(old.words, line.words)));
}

// The lines that differ, and a count of those that do not.
function changes(before, after) {
  const [olds, news] = [before, after].map((text) => linesOfWords(text).map(comparableLine));
  const pairs = align(olds, news, resemblance);
  const changed = pairs.filter(([old, line]) => old?.key !== line?.key);
  const kept = pairs.length - changed.length;
  if (changed.length === 0) return element("p.note", "Nothing changed.");
  return [
    element("ul.changes", changed.map(changedLine)),
    kept > 0 && element("p.note", `${counted(kept, "sentence")} unchanged`),
  ];
}
