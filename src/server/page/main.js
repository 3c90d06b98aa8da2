// Holds the trace and the selection, and starts the page.

class View {
  #trace = null; // as in docs/trace.md, with `live` while its search is under way
  #selected = 0;
  #following = true; // the selection follows the search until the reader takes over
  #frame = 0;
  #tree = new Tree(
    (id) => this.#select(id),
    ({ focus }) => this.#openDetail(focus),
  );

  constructor() {
    byId("detail").addEventListener("keydown", (event) => {
      if (event.key === "Escape") this.#tree.focus(this.#selected);
    });
    byId("detail").addEventListener("focusin", () => (this.#following = false));
    byId("save").addEventListener("click", () => this.#save());
  }

  start(trace) {
    this.#trace = trace;
    this.#selected = 0;
    this.#following = true;
    this.#tree.clear();
    byId("welcome").hidden = byId("save").hidden = true;
    byId("search").hidden = false;
    fill(byId("model"), trace.model);
    fill(byId("status"), "Searching");
    document.title = `${trace.steps[0].text.slice(0, 60)} · ponder`;
    this.#draw();
  }

  // Steps may come faster than the screen can show them.
  update(step) {
    const isNews = step.text && !this.#trace.steps[step.id]?.text;
    this.#trace.steps[step.id] = step;
    if (this.#following && isNews) this.#selected = step.id;
    this.#frame ||= requestAnimationFrame(() => this.#draw());
  }

  finish(trace) {
    this.#trace = trace;
    if (this.#following) this.#selected = winnerOf(trace)?.id ?? this.#selected;
    byId("save").hidden = false;
    const { answer } = trace.steps[0];
    fill(byId("status"), answer ? `Answer: ${answer}` : "No answer was found");
    this.#draw();
  }

  // Keeps what a search had found when it ended without a result.
  breakOff(stop) {
    if (this.#trace?.live) this.finish({ ...this.#trace, live: undefined, stop });
  }

  #draw() {
    cancelAnimationFrame(this.#frame);
    this.#frame = 0;
    const follow = (id) => {
      this.#select(id);
      this.#openDetail(true);
    };
    drawSummary(this.#trace, follow);
    this.#tree.draw(this.#trace, this.#selected);
    drawDetail(this.#trace, this.#trace.steps[this.#selected], follow);
    if (this.#following) this.#tree.reveal(this.#selected);
  }

  #select(id) {
    this.#selected = id;
    this.#following = false;
    this.#draw();
    this.#tree.focus(id);
  }

  // On a phone the detail lies under the tree, and in a long step it may have been scrolled past.
  #openDetail(focus) {
    const detail = byId("detail");
    if (focus) detail.focus({ preventScroll: true });
    const { top } = detail.getBoundingClientRect();
    if (top < 0 || top > innerHeight * 0.75) detail.scrollIntoView();
  }

  #save() {
    const file = new Blob([JSON.stringify(this.#trace)], { type: "application/json" });
    const href = URL.createObjectURL(file);
    withAttributes(element("a"), { href, download: "trace.json" }).click();
    URL.revokeObjectURL(href);
  }
}

// The colours follow the system's until the button is pressed.
function offerTheme() {
  const system = matchMedia("(prefers-color-scheme: dark)");
  const { style } = document.documentElement;
  const isDark = () => (style.colorScheme ? style.colorScheme === "dark" : system.matches);
  const relabel = () => fill(byId("theme"), isDark() ? "Light theme" : "Dark theme");
  byId("theme").addEventListener("click", () => {
    style.colorScheme = isDark() ? "light" : "dark";
    relabel();
  });
  system.addEventListener("change", relabel);
  relabel();
}

function main() {
  offerTheme();
  const view = new View();
  if (!byId("trace")) {
    new Form(view).connect("");
    return;
  }
  const trace = { ...JSON.parse(byId("trace").textContent), live: undefined };
  view.start(trace);
  view.finish(trace);
}

main();
