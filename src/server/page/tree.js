// The tree: a row for each step, depth first, over a drawing of the branches.

// The drawing's units are sixteenths of a rem, so that it grows with the text.
const ROW_HEIGHT = 52;
const LANE_WIDTH = 22;
const MARGIN = 24;
const MAX_INDENT = 100;
const REWARD_MAX = 100;

// Gives each step its row, depth and lane. A chain of calls stays in one lane, so a long
// dialogue needs no more width than a short one.
function layOut(steps) {
  const places = steps.map((step) => ({ step, children: [], depth: 0, lane: 0 }));
  for (const place of places.slice(1)) {
    place.parent = places[place.step.parent];
    place.parent.children.push(place);
  }
  const rows = [];
  for (const stack = [places[0]]; stack.length > 0; ) {
    const place = stack.pop();
    place.row = rows.push(place) - 1;
    place.abandoned = place.step.state === "dead_end" || place.parent?.abandoned;
    for (const child of place.children.toReversed()) {
      const continues = place.children.length === 1 && !isSolution(child.step);
      child.lane = place.lane + (continues ? 0 : 1);
      child.depth = place.depth + 1;
      stack.push(child);
    }
  }
  const lanes = rows.reduce((most, place) => Math.max(most, place.lane), 1);
  for (const place of rows) {
    place.x = MARGIN + place.lane * Math.min(LANE_WIDTH, MAX_INDENT / lanes);
    place.y = (place.row + 0.5) * ROW_HEIGHT;
  }
  return { places, rows };
}

// ---- The drawing ----

function branch({ step, parent, x, y, abandoned }) {
  const bend = Math.min(12, x - parent.x);
  const d = `M${parent.x} ${parent.y}V${y - bend}q0 ${bend} ${bend} ${bend}H${x}`;
  return shape("path", { d, class: step.chosen ? "chosen" : abandoned ? "abandoned" : "" });
}

function marker(trace, { step, x, y }, won) {
  const group = shape("g", { transform: `translate(${x} ${y})` });
  group.classList.toggle("chosen", step.chosen);
  group.classList.toggle("working", Boolean(isWorking(trace, step)));
  group.classList.toggle("failed", hasFailed(step) || isBacktrack(step));
  let sign = null;
  if (won) sign = "M-3.5 0l2.5 2.6 4.5-5";
  else if (hasFailed(step)) sign = "M-2.8-2.8l5.6 5.6m0-5.6l-5.6 5.6";
  else if (isBacktrack(step)) sign = "M0 3.5v-7m-3 3l3-3 3 3";
  return fill(group, shape("circle", { r: sign ? 8 : 5 }), sign && shape("path", { d: sign }));
}

function drawBranches(trace, rows, winner) {
  const [width, height] = [MAX_INDENT + 2 * MARGIN, rows.length * ROW_HEIGHT];
  const svg = withAttributes(byId("branches"), { viewBox: `0 0 ${width} ${height}` });
  Object.assign(svg.style, { width: `${width / 16}rem`, height: `${height / 16}rem` });
  // The winning path is drawn last, as it shares its lines with other branches.
  const order = rows.slice(1).sort((a, b) => a.step.chosen - b.step.chosen);
  const markers = rows.map((place) => marker(trace, place, place.step === winner));
  fill(svg, order.map(branch), markers);
}

// ---- The rows ----

// The second line of a row: what the step came to.
function gist(trace, step) {
  if (step.kind === "task") return counted(trace.steps.length - 1, "step");
  if (step.kind === "dummy") return step.text;
  if (isBacktrack(step)) {
    const target = backtrackTarget(trace, step);
    return target ? `back to ${stepName(trace, target)}` : "nothing left to try";
  }
  if (step.tool === "Finish") return "enough has been found";
  if (step.kind !== "solution") return step.answer ?? step.param;
  if (step.answer !== undefined) return ["answer ", element("b", shortAnswer(step.answer))];
  return step.state !== "running" && "no answer";
}

// Q as a number, and as a bar that runs left or right from zero.
function gauge(step) {
  const bar = element(step.q < 0 ? "i.below" : "i.above");
  bar.style.width = `${Math.min(1, Math.abs(step.q) / REWARD_MAX) * 50}%`;
  return element(
    "span.gauge",
    element("span", element("small", "Q "), score(step.q)),
    element("span.bar", bar),
  );
}

function rowContent(trace, step, won) {
  const title = element("span.title", stepTitle(trace, step));
  return [
    element(
      "span.lines",
      element("span.line", title, stateTag(trace, step, won)),
      element("span.line", element("span.gist", gist(trace, step)), falseStepsTag(step)),
    ),
    isGraded(step) && gauge(step),
    step.kind === "call" && element("span.number", stepName(trace, step)),
  ];
}

class Tree {
  #list = byId("tree");
  #items = []; // the element of each step, by id
  #places = [];
  #rows = [];

  // `onSelect(id)` hears of each move to a step, and `onOpen({focus})` of a wish to read it.
  constructor(onSelect, onOpen) {
    const idOf = (event) => Number(event.target.closest("[role=treeitem]").dataset.id);
    this.#list.addEventListener("click", (event) => {
      onSelect(idOf(event));
      onOpen({ focus: false });
    });
    this.#list.addEventListener("keydown", (event) => {
      if (event.altKey || event.ctrlKey || event.metaKey) return;
      const moves = this.#moves(this.#places[idOf(event)]);
      if (event.key === "Enter" || event.key === " ") onOpen({ focus: true });
      else if (!Object.hasOwn(moves, event.key)) return;
      else if (moves[event.key]) onSelect(moves[event.key].step.id);
      event.preventDefault();
    });
  }

  #moves(place) {
    return {
      ArrowUp: this.#rows[place.row - 1],
      ArrowDown: this.#rows[place.row + 1],
      ArrowLeft: place.parent,
      ArrowRight: place.children[0],
      Home: this.#rows[0],
      End: this.#rows.at(-1),
    };
  }

  clear() {
    this.#items = [];
    fill(this.#list);
  }

  focus(id) {
    this.#items[id].focus();
  }

  // Scrolls the tree alone, so that the page stays where the reader left it.
  reveal(id) {
    const scroller = this.#list.parentElement;
    const { offsetTop, offsetHeight } = this.#items[id];
    const least = offsetTop + offsetHeight - scroller.clientHeight;
    scroller.scrollTop = Math.min(offsetTop, Math.max(least, scroller.scrollTop));
  }

  // Rows are added and changed but never moved, which keeps the keyboard's focus.
  draw(trace, selected) {
    const winner = winnerOf(trace);
    ({ places: this.#places, rows: this.#rows } = layOut(trace.steps));
    drawBranches(trace, this.#rows, winner);
    let previous = null;
    for (const { step, x, depth, abandoned } of this.#rows) {
      const item = (this.#items[step.id] ??= this.#addItem(step.id, depth, previous));
      const won = step === winner;
      const inputs = [step, won, trace.live, step.id === 0 && trace.steps.length];
      refill(item, inputs, () => rowContent(trace, step, won));
      item.style.paddingLeft = `${x / 16 + 1.125}rem`;
      item.classList.toggle("chosen", step.chosen);
      item.classList.toggle("abandoned", Boolean(abandoned));
      item.tabIndex = step.id === selected ? 0 : -1;
      item.setAttribute("aria-selected", step.id === selected);
      previous = item;
    }
  }

  #addItem(id, depth, previous) {
    const attributes = { role: "treeitem", "aria-level": depth + 1, "data-id": id };
    const item = withAttributes(element("div"), attributes);
    if (previous) previous.after(item);
    else this.#list.append(item);
    return item;
  }
}
