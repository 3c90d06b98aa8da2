// Everything about the selected step.

const section = (name, title, ...body) => element(`section.${name}`, element("h3", title), body);

const figure = (name, meaning, value) =>
  element("div", withAttributes(element("dt", name), { title: meaning }), element("dd", value));

function solutionFigures(step) {
  const rewards = isGraded(step) && [
    figure("Rewards", "Each grade that it was given", step.rewards.map(score).join(", ")),
    figure("Q", "Its own value, from its rewards", score(step.q)),
    figure("Backed-up Q", "Its value with that of its best rewrite", score(step.q_backed_up)),
  ];
  const answer = step.answer && figure("Answer", "What it comes to", shortAnswer(step.answer));
  return (answer || rewards) && element("dl.figures", answer, rewards);
}

// A critique is stored with the rewrite that it led to, and shown there. It is shown with its
// subject too, folded away if that has a critique to show already.
function ownCritique(step, rewrite) {
  const title = element("summary", `Its critique, which led to solution ${rewrite.id}`);
  const details = element("details.critique", title, prose(rewrite.critique));
  details.open = !step.critique;
  return details;
}

function solutionDetail(trace, step, link) {
  const parent = trace.steps[step.parent];
  const comparable = parent.kind === "solution" && parent.text && step.text;
  return [
    solutionFigures(step),
    step.critique && section("critique", ["Critique of ", link(parent)], prose(step.critique)),
    step.text &&
      section(
        "solution",
        "Solution",
        prose(step.text, step.false_steps),
        step.false_steps === null && element("p.note", "Its sums were too large to check."),
        step.state === "cut_off" && element("p.note", "The model ran into its token limit here."),
      ),
    comparable &&
      section("changed", ["Changes from ", link(parent)], changes(parent.text, step.text)),
    rewritesOf(trace, step).map((rewrite) => ownCritique(step, rewrite)),
  ];
}

// A list of titles reaches the model as ["One", "Two"].
function toolResult(step) {
  if (step.result === "[]" || step.result === "") return element("p.note", "Nothing.");
  const titles = /^\["(.*)"\]$/s.exec(step.result)?.[1].split('", "');
  if (!titles) return verbatim(step.result);
  return element("ul.titles", titles.map((title) => element("li", verbatim(title))));
}

// Why the search did not go on from a step.
function fate(trace, step, link) {
  if (isBacktrack(step)) {
    const target = backtrackTarget(trace, step);
    if (!target) return "The model gave up.";
    const undone = trace.steps[step.parent];
    return ["The search took back ", link(undone), " and went on from ", link(target), "."];
  }
  if (step.state === "dead_end") return "This led nowhere, and the search backed out of it.";
  if (step.state !== "rejected") return null;
  return step.kind === "reading" || step.tool === "Finish"
    ? "The passages read so far do not bear out an answer."
    : "This call had been made before, so it was not run again.";
}

function callDetail(trace, step, link) {
  const outcome = fate(trace, step, link);
  const unprompted = step.tool && step.text === undefined;
  const asked = step.param && step.tool !== "Finish";
  return [
    outcome && element("p.fate", outcome),
    unprompted && element("p.note", "The search made this call itself, without the model."),
    step.answer && section("reading", "Answer", verbatim(step.answer)),
    step.text && section("analysis", "Reasoning", prose(step.text)),
    asked && section("param", step.tool ?? "Call", verbatim(step.param)),
    step.result !== undefined && section("result", "Found", toolResult(step)),
    step.entries?.length > 0 && element("p.note", `In the base: ${step.entries.join(", ")}`),
  ];
}

function taskDetail(trace, step) {
  return [
    element(
      "dl.figures",
      figure("Method", "How the search was run", trace.method),
      figure("Seed", "The seed of the sampling", trace.seed),
    ),
    section("task", "As it was typed", verbatim(step.text)),
  ];
}

// `onSelect(id)` follows a link to another step.
function drawDetail(trace, step, onSelect) {
  const link = (other) => button("link", stepName(trace, other), () => onSelect(other.id));
  const critiques = rewritesOf(trace, step).map((rewrite) => rewrite.critique);
  const inputs = [step, trace.live, trace.steps[step.parent]?.text, critiques];
  const body = step.kind === "task" ? taskDetail : isSolution(step) ? solutionDetail : callDetail;
  refill(byId("detail"), inputs, () => [
    element(
      "header",
      element("h2", stepTitle(trace, step)),
      stateTag(trace, step, step === winnerOf(trace)),
      falseStepsTag(step),
      step.usage && element("p.hint", usageText(step.usage)),
    ),
    element("div.body", body(trace, step, link)),
  ]);
}
