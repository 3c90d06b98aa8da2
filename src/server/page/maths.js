// Finding the maths in a text, and typesetting it.

const MAX_FORMULA_LENGTH = 2000;

// What may begin a formula. The escapes come first, so that "\$" and "\\[2mm]" begin none.
const OPENER = /\\[\\$]|\\[([]|\$\$?|\\begin\{[a-z]+\*?\}|\\(?:boxed|[dt]?frac|sqrt)(?=\{)/g;

// A macro can make KaTeX work without end, and no solution needs one.
const MACRO = /\\(?:[egx]?def|(?:future)?let|(?:new|renew|provide)command)(?![a-zA-Z])/;

// Whether what stands between two dollar signs is the rest of a sentence: it has a word after
// another word or a number, or it ends in the middle of a sum.
function readsAsProse(tex) {
  const bare = tex
    .replace(/\\(?:text|math|operatorname|mbox|begin|end)[a-z]*\{[^}]*\}/g, "x")
    .replace(/\\[a-zA-Z]+/g, "+x+");
  return (
    /[\p{L}\d.%)]\s+\(?\p{L}{2}/u.test(bare) ||
    /^\d[\d.,]*(?:[,;]\s+|[/-])\p{L}{3}|\p{sc=Han}/u.test(bare) ||
    /(?<![\^_\\]|\+x)[-+*/=×÷(–]\s*$/.test(bare)
  );
}

// Word problems are full of prices, so a lone dollar sign is money unless it plainly opens a formula.
function isDollarFormula(before, tex, after) {
  if (/\d$/.test(before) || /^\.?\d/.test(after) || readsAsProse(tex)) return false;
  // No price starts with a command.
  if (/^\s*\\[a-zA-Z]/.test(tex)) return true;
  const padded = /^\s/.test(tex);
  if (tex.includes("\n") || padded !== /\s$/.test(tex)) return false;
  return !padded || (/[a-zA-Z=^]/.test(tex) && !/^ \d/.test(after));
}

// The length of the brace groups that `text` starts with; 0 if the first is never closed.
function groupsLength(text) {
  let length = 0;
  let depth = 0;
  for (let i = 0; i < text.length && (depth > 0 || text[i] === "{"); i++) {
    if (text[i] === "\\") i++;
    else if (text[i] === "{") depth++;
    else if (text[i] === "}" && --depth === 0) length = i + 1;
  }
  return length;
}

// The formula that `opener` begins at `start`, as {end, tex, display}, or null.
function formulaAt(text, start, opener) {
  const inside = start + opener.length;
  const rest = text.slice(inside, inside + MAX_FORMULA_LENGTH);
  if (opener.startsWith("\\begin")) {
    const closer = opener.replace("begin", "end");
    const end = inside + rest.indexOf(closer) + closer.length;
    return rest.includes(closer) ? { end, tex: text.slice(start, end), display: true } : null;
  }
  const closer = { "\\(": "\\)", "\\[": "\\]", $$: "$$", $: "$" }[opener];
  if (!closer) {
    const end = inside + groupsLength(rest);
    return end > inside ? { end, tex: text.slice(start, end), display: false } : null;
  }

  const length = opener === "$" ? rest.search(/(?<!\\)\$/) : rest.indexOf(closer);
  const tex = rest.slice(0, length);
  const end = inside + length + closer.length;
  if (length < 0 || !tex.trim()) return null;
  if (opener === "$" && !isDollarFormula(text[start - 1] ?? "", tex, text.slice(end, end + 2)))
    return null;
  if (opener === "$$" && !/[\\=]/.test(tex) && readsAsProse(tex)) return null;
  return { end, tex, display: opener === "$$" || opener === "\\[" };
}

// Cuts a text into pieces {start, end, source}. A formula has `tex` and `display` as well.
function splitMaths(text) {
  const pieces = [];
  let done = 0;
  const addPiece = (end, formula) => {
    if (end > done) pieces.push({ start: done, end, source: text.slice(done, end), ...formula });
    done = end;
  };
  const openers = new RegExp(OPENER);
  for (let match; (match = openers.exec(text)); ) {
    const isEscape = match[0] === "\\\\" || match[0] === "\\$";
    const formula = !isEscape && formulaAt(text, match.index, match[0]);
    if (!formula) continue;
    addPiece(match.index);
    addPiece(formula.end, formula);
    openers.lastIndex = formula.end;
  }
  addPiece(text.length);
  return pieces;
}

// A formula as an element, or as its `source` if KaTeX cannot read it.
function typeset({ tex, display, source }) {
  if (MACRO.test(tex) || tex.length > MAX_FORMULA_LENGTH) return source;
  const node = element(display ? "span.formula.display" : "span.formula");
  try {
    // Models write "25%" and "$5" in formulas. To TeX the first would hide the rest of the line.
    const escaped = tex.replace(/(?<!\\)[%$]/g, "\\$&");
    katex.render(escaped, node, { displayMode: display, strict: "ignore", maxSize: 10 });
  } catch {
    return source;
  }
  // KaTeX sizes a few drawings by a style attribute, which the page's policy does not let through.
  for (const drawing of node.querySelectorAll("svg[style]"))
    drawing.style.width = drawing.getAttribute("width");
  return node;
}
