// What changed between a solution and its parent. Lines that resemble each other are paired and
// then compared word by word, so that a solution written afresh does not come out as confetti.

const LEAST_RESEMBLANCE = 0.5;
const MAX_COMPARISONS = 250_000;

// Whether `next` starts a new sentence. The "1." of a numbered list is not one.
function endsSentence(line, next) {
  const last = line.at(-1)?.source;
  return last === "。" || (line.length > 2 && /^[.?]$/.test(last) && !next.trim());
}

// The text as lines of words, a sentence to a line. A formula is one word, as is a run of spaces.
function linesOfWords(text) {
  const lines = [[]];
  for (const piece of splitMaths(text)) {
    if (piece.tex) {
      lines.at(-1).push(piece);
      continue;
    }
    const words = /\n|[^\S\n]+|(?:\\?\$)?\d+(?:[.,]\d+)*|\\\$|\p{sc=Han}|[\p{L}\p{M}]+|./gsu;
    for (const source of piece.source.match(words)) {
      const line = lines.at(-1);
      if (source === "\n" || endsSentence(line, source)) lines.push([]);
      if (isInk({ source }) || lines.at(-1).length > 0) lines.at(-1).push({ source });
    }
  }
  return lines.filter((line) => line.some(isInk));
}

const isInk = (word) => word.source.trim() !== "";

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
  const ink = words.filter(isInk).map((word) => word.source);
  return { words, key: ink.join(" "), vocabulary: new Set(ink) };
}

// The share of their words that two lines have in common, or 0 if it is too small to pair them.
function resemblance(a, b) {
  let shared = 0;
  for (const word of a.vocabulary) if (b.vocabulary.has(word)) shared++;
  const share = (2 * shared) / (a.vocabulary.size + b.vocabulary.size);
  return share >= LEAST_RESEMBLANCE ? share : 0;
}

// One line with its edits in place. A space between two edits does not part them.
function editedLine(before, after) {
  const sameWord = (a, b) => (a.source !== b.source ? 0 : isInk(a) ? 1 : 0.01);
  const parts = [];
  let removed = [];
  let added = [];
  const flush = () => {
    parts.push(edit("del", removed), edit("ins", added));
    [removed, added] = [[], []];
  };
  const pairs = align(before, after, sameWord);
  pairs.forEach(([old, word], i) => {
    const betweenEdits = removed.length + added.length > 0 && pairs[i + 1]?.includes(undefined);
    if (old && word && (isInk(word) || !betweenEdits)) {
      flush();
      parts.push(renderPiece(word));
      return;
    }
    if (old) removed.push(old);
    if (word) added.push(word);
  });
  flush();
  return parts;
}

const edit = (name, words) => words.length > 0 && element(name, words.map(renderPiece));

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
