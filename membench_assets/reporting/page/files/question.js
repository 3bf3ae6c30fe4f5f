// One question of browser.py's data as elements. Text enters the page as text nodes only.
// A line is a system with one of its readers, if it has any. A view has the split, the chosen judge and the lines shown.
const EVIDENCE = "evidence";
const WHOLE = ["recalled", "a source of the system's text"];
const STATUSES = {
  refused: "the model refused",
  cut_off: "the reply hit its token limit",
  over_window: "the prompt did not fit the window",
  truncated: "the server dropped part of the prompt",
  unscorable: "there is no gold or rule to grade it by",
  missing: "there is no row for this question",
  unreadable: "the reply could not be read",
  failed: "it failed",
  not_asked: "a cap on calls or cost came first",
  unsupported: "the system cannot forget, or keep users apart",
};

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children.filter(Boolean));
  return made;
}

const spelt = (number) => number.toLocaleString("en");
const remark = (text, className = "") => element("p", `verdict ${className}`, text);
const recallOf = (question, line) => question.recalls[line.system];
const replyOf = (question, line) => question.replies[line.system][line.reader];
const verdictOf = (question, line, judge) => replyOf(question, line)?.verdicts.find((one) => one.measure === judge);

function isRight(question, line, judge) {
  return (judge === EVIDENCE ? recallOf(question, line)?.found : verdictOf(question, line, judge)?.passed) ?? null;
}

function causeOf(question, line, judge) {
  return (judge === EVIDENCE ? recallOf(question, line) : verdictOf(question, line, judge))?.cause;
}

function mark(right, title = "") {
  const [sign, name] = right === null ? ["\u2013", "unscored"] : right ? ["\u2713", "right"] : ["\u2717", "wrong"];
  const label = `${title} ${name}`.trim();
  return Object.assign(element("span", `mark ${name}`, sign), { title: label, role: "img", ariaLabel: label });
}

// A fold that builds its content when it is first opened.
function fold(className, summary, build) {
  const details = element("details", className, summary);
  details.addEventListener("toggle", () => details.append(build()), { once: true });
  return details;
}

function row(view, question) {
  const marked = (line) => mark(isRight(question, line, view.judge), line.name);
  const beside = (line) => element("span", "", marked(line), gist(question, line));
  const summary = element(
    "summary",
    "",
    element("small", "", `${question.id} \u00b7 ${question.type}`),
    element("span", "text", question.text),
    view.paired ? element("span", "pair", ...view.lines.map(beside)) : element("span", "marks", ...view.lines.map(marked)),
  );
  const made = fold("question", summary, () => detail(view, question));
  made.dataset.id = question.id;
  return made;
}

// A line's answer, or else how much of the evidence it recalled.
function gist(question, line) {
  const [reply, recall] = [replyOf(question, line), recallOf(question, line)];
  if (reply) return reply.status === "ok" ? reply.text : `No answer: ${STATUSES[reply.status]}.`;
  return recall.status === "ok" ? tally(recall) : `No recall: ${STATUSES[recall.status]}.`;
}

function tally({ fates = [] }) {
  const whole = fates.filter(([fate]) => WHOLE.includes(fate)).length;
  return fates.length ? `Evidence: ${whole} of ${fates.length}.` : "No evidence to check.";
}

function detail(view, question) {
  const term = (name, ...content) => element("div", "", element("dt", "", ...[name].flat()), element("dd", "", ...content));
  const gold = question.gold.map((text) => element("p", "", text));
  const abstention = question.abstention && element("p", "muted", "The history does not say.");
  const erratum = question.erratum && element("p", "wrong", `Known to be wrong: ${question.erratum}`);
  const evidence = question.evidence.map((number, place) => element("p", "", `${place + 1}. `, ...passage(view, number)));
  const lines = view.lines.map((line) =>
    term([mark(isRight(question, line, view.judge)), line.name], ...outcome(view, question, line)),
  );
  return element(
    "div",
    "detail",
    element(
      "dl",
      "",
      question.date && term("Asked on", question.date),
      term("Gold", ...gold, abstention, erratum),
      evidence.length && term("Evidence", ...evidence),
    ),
    element("dl", view.paired ? "pair" : "", ...lines),
  );
}

function outcome(view, question, line) {
  const [reply, recall] = [replyOf(question, line), recallOf(question, line)];
  const cause = causeOf(question, line, view.judge);
  const errors = (question.errors?.[line.system] ?? []).filter(([reader]) => [null, line.reader].includes(reader));
  return [
    reply && element("p", reply.status === "ok" ? "" : "wrong", gist(question, line)),
    cause && remark(`Cause: ${cause}.`, "wrong"),
    ...errors.map(([, text]) => remark(text, "wrong")),
    ...(reply?.status === "ok" ? reply.verdicts.map(verdict) : []),
    reply?.dropped && remark(`The last ${spelt(reply.dropped)} passages did not fit the reader.`),
    ...(recall ? recalled(view, question, recall, reply) : []),
  ];
}

function verdict({ judge, metric, status, score, reason }) {
  const figure = status === "ok" ? `${metric} ${Number(score.toFixed(2))}` : `no grade, as ${STATUSES[status]}`;
  return remark(`${judge}: ${figure}.${reason ? ` ${reason}` : ""}`);
}

function passage(view, number) {
  const [heading, text] = view.split.passages[number];
  return [heading && element("span", "muted", `${heading}: `), text];
}

// Each piece of evidence that the reader did not get whole, with what became of it.
function missed(view, question, recall, reply) {
  const kept = recall.count - (reply?.dropped ?? 0);
  return (recall.fates ?? []).flatMap(([fate, rank], place) => {
    const whole = WHOLE.includes(fate);
    if (whole && rank <= kept) return [];
    const text = view.split.passages[question.evidence[place]][1];
    const what = whole ? `recalled at rank ${rank}, but dropped for the reader's window` : fate;
    return element("p", "verdict missed", element("span", "wrong", `Piece ${place + 1}, ${what}: `), text);
  });
}

function recalled(view, question, recall, reply) {
  if (recall.status !== "ok") return [remark(`No recall: ${STATUSES[recall.status]}.`, "wrong")];
  const facts = [
    recall.fates && remark(tally(recall)),
    ...missed(view, question, recall, reply),
    recall.leaked && remark("It leaked something forbidden, forgotten or another user's.", "wrong"),
  ];
  return [...facts, recall.count || recall.prompt ? passages(view, question, recall) : remark("Recalled no passage.")];
}

function passages(view, question, recall) {
  const items = (number) => view.split.passages[number][2];
  const wanted = new Set(question.evidence.flatMap(items));
  const ranked = [...recall.top.entries(), ...Object.entries(recall.deeper)]
    .filter(([, number]) => number !== null)
    .map(([rank, number]) => ({ rank: Number(rank) + 1, number, hit: items(number).some((item) => wanted.has(item)) }));
  const hits = ranked.filter((one) => one.hit).map((one) => one.rank);
  const facts = [
    `Recalled ${spelt(recall.count)} passage${recall.count === 1 ? "" : "s"}`,
    recall.tokens !== null && `${spelt(recall.tokens)} tokens`,
    hits.length && `evidence at rank ${hits.join(", ")}`,
  ];
  return fold("recall", element("summary", "", facts.filter(Boolean).join("; ")), () => {
    const listed = ranked.map(({ rank, number, hit }) =>
      Object.assign(element("li", hit ? "evidence" : "", ...passage(view, number)), { value: rank }),
    );
    const left = recall.count - ranked.length;
    return element(
      "div",
      "",
      recall.prompt && remark(recall.prompt),
      element("ol", "", ...listed),
      left && remark(`${spelt(left)} passages that are not evidence are left out of this page.`),
    );
  });
}
