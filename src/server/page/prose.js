// Showing what a model or a document wrote.

const renderPiece = (piece) => (piece.tex ? typeset(piece) : piece.source.replaceAll("\\$", "$"));

const passage = (...children) => withAttributes(element("div.prose", children), { dir: "auto" });

// Text exactly as it stands.
const verbatim = (text) => passage(text);

// The part of `pieces` from `start` to `end`, neither of which lies inside a formula.
function renderRange(pieces, start, end) {
  return pieces
    .filter((piece) => piece.start < end && piece.end > start)
    .map((piece) => {
      const source = piece.source.slice(Math.max(0, start - piece.start), end - piece.start);
      return renderPiece({ ...piece, source });
    });
}

// The false steps as ranges {start, end, values} of the text. They come with offsets in bytes. A
// range grows to take in the whole of a formula, and those that then overlap become one.
function falseRanges(text, pieces, falseSteps) {
  const bytes = new TextEncoder().encode(text);
  const decoder = new TextDecoder("utf-8", { ignoreBOM: true });
  const offset = (count) => decoder.decode(bytes.subarray(0, count)).length;
  const formulaAround = (at) => pieces.find((p) => p.tex && p.start < at && at < p.end);
  const ranges = [];
  for (const step of falseSteps) {
    const [first, last] = [offset(step.start), offset(step.end)];
    const start = formulaAround(first)?.start ?? first;
    const end = formulaAround(last)?.end ?? last;
    if (!(ranges.at(-1)?.end > start)) ranges.push({ start, end, values: [] });
    ranges.at(-1).end = Math.max(ranges.at(-1).end, end);
    ranges.at(-1).values.push(step.value);
  }
  return ranges;
}

// Text with its maths typeset and its false steps marked.
function prose(text, falseSteps) {
  const pieces = splitMaths(text);
  const children = [];
  let done = 0;
  for (const { start, end, values } of falseRanges(text, pieces, falseSteps ?? [])) {
    children.push(
      renderRange(pieces, done, start),
      element("mark.false-step", renderRange(pieces, start, end)),
      element("span.correction", `should be ${values.join(" and ")}`),
    );
    done = end;
  }
  return passage(children, renderRange(pieces, done, text.length));
}

// The short answer to a problem comes without its delimiters, as in "\frac{1}{2}".
function shortAnswer(text) {
  const bare = /[\\^]/.test(text) && !/\\[([]|\$.*\$/.test(text) && !readsAsProse(text);
  return bare ? typeset({ tex: text, source: text }) : splitMaths(text).map(renderPiece);
}
