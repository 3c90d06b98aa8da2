// The task, and what the search made of it.

const STOP_REASONS = new Map([
  ["steps", "The search reached its limit of steps."],
  ["budget", "The search spent its budget of tokens."],
  ["timeout", "The search ran out of time."],
  ["cancelled", "The search was stopped."],
  ["context", "The search outgrew the model's context."],
  ["failed", "The search failed."],
]);

function stopNote(trace) {
  if (trace.live || trace.stop === "done") return null;
  const reason = STOP_REASONS.get(trace.stop) ?? "The search did not finish.";
  return trace.steps[0].answer ? `${reason} This is its best answer so far.` : reason;
}

function answerCard(trace) {
  const card = (selector, text) =>
    element(selector, element("h2", "Answer"), withAttributes(element("p", text), { dir: "auto" }));
  const { answer } = trace.steps[0];
  if (trace.live) return card("div.answer.none", "Searching…");
  if (!answer && trace.steps.some((step) => step.kind === "solution" && step.chosen))
    return card("div.answer.long", "The solution with the tick");
  if (!answer) return card("div.answer.none", trace.stop === "done" ? "None found" : "Not reached");
  const shown = trace.search === "solve" ? shortAnswer(answer) : answer;
  return card(answer.length > 24 ? "div.answer.long" : "div.answer", shown);
}

function facts(trace) {
  const deadEnds = trace.steps.filter((step) => step.state === "dead_end").length;
  return present([
    `Method ${trace.method}`,
    deadEnds > 0 && counted(deadEnds, "dead end"),
    trace.usage && [usageText(trace.usage), `${trace.usage.seconds.toFixed(1)} s`],
  ]).join(" · ");
}

// A passage first turns up in a list of titles; the step that counts is the last, which read it.
function citation(trace, source, onSelect) {
  const having = trace.steps.filter((step) => step.entries?.includes(source.id));
  const step = having.findLast(({ result }) => !result?.startsWith('["')) ?? having.at(-1);
  return element(
    "li",
    element("blockquote", verbatim(source.quote)),
    element(
      "p.note",
      element("cite", source.title || source.id),
      step && [" · read in ", button("link", stepName(trace, step), () => onSelect(step.id))],
    ),
  );
}

function drawSummary(trace, onSelect) {
  const [task] = trace.steps;
  const note = stopNote(trace);
  const sources = (trace.sources ?? []).map((source) => citation(trace, source, onSelect));
  refill(byId("summary"), [task, trace.live, note, facts(trace), trace.sources], () => [
    element(
      "div.task",
      element("h2", stepTitle(trace, task)),
      prose(task.text),
      element("p.note", facts(trace)),
      note && element("p.stopped", note),
    ),
    answerCard(trace),
    sources.length > 0 &&
      element("div.sources", element("h2", "Cited passages"), element("ol", sources)),
  ]);
}
