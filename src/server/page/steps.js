// What the steps of a trace mean, in the page's words. docs/trace.md describes their fields.

const TOOL_TITLES = new Map([
  ["ArticleRetriever", "Search articles"],
  ["QuestionRetriever", "Search questions"],
  ["PageRetriever", "Read a page"],
  ["AnswerRetriever", "Read an answer"],
  ["Retriever", "Search"],
]);

const isSolution = (step) => step.kind === "solution" || step.kind === "dummy";
const isGraded = (step) => step.rewards?.length > 0;
const isBacktrack = (step) => step.tool === "Finish" && step.param === "Failed";
const hasFailed = (step) => step.state === "dead_end" || step.state === "rejected";

// A step that is still "running" when the search is over was left unfinished.
const isWorking = (trace, step) => trace.live && step.state === "running";

const score = (value) => `${Math.round(value * 10) / 10}`.replace("-", "−");

// The step that gave the answer: the end of the winning path.
const winnerOf = (trace) => trace.steps.findLast((step) => step.chosen && step.id > 0);

const rewritesOf = (trace, step) =>
  trace.steps.filter((other) => other.parent === step.id && other.critique);

// A backtrack takes back the call above it, and the search goes on from that one's parent. At the
// root there is nothing to take back, and it gives up.
const backtrackTarget = (trace, step) => trace.steps[trace.steps[step.parent].parent];

function stepTitle(trace, step) {
  if (step.kind === "task") return trace.search === "ask" ? "Question" : "Problem";
  if (step.kind === "solution") return `Solution ${step.id}`;
  if (step.kind === "dummy") return "Empty start";
  if (step.kind === "reading") return "Answer";
  if (isBacktrack(step)) return backtrackTarget(trace, step) ? "Backtrack" : "Give up";
  if (step.tool === "Finish") return "Finish";
  return TOOL_TITLES.get(step.tool) ?? step.tool ?? "Next step";
}

// How one step is named in the account of another.
function stepName(trace, step) {
  if (step.kind === "call") return `step ${step.id}`;
  const title = stepTitle(trace, step).toLowerCase();
  return step.kind === "solution" ? title : `the ${title}`;
}

function activity(step) {
  if (step.kind === "reading") return "reading…";
  if (step.kind !== "solution") return step.tool ? "looking up…" : "thinking…";
  if (step.parent === 0) return "solving…";
  return step.critique === undefined ? "criticising…" : "rewriting…";
}

const tag = (tone, text) => element(`span.tag.${tone}`, text);

// What became of a step, in words, so that nothing rests on colour alone.
function stateTag(trace, step, won) {
  if (won) return tag("good", "✓ chosen");
  if (isWorking(trace, step)) return tag("good", activity(step));
  if (step.state === "running") return tag("plain", "unfinished");
  return step.state !== "done" && tag("warn", step.state.replace("_", " "));
}

const falseStepsTag = ({ false_steps: found }) =>
  found?.length > 0 && tag("bad", counted(found.length, "false step"));

function usageText(usage) {
  const written = `${counted(usage.completion_tokens, "token")} written`;
  const read = `${usage.prompt_tokens.toLocaleString("en")} read`;
  return `${counted(usage.calls, "call")} · ${written}, ${read}`;
}
