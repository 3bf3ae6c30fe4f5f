// The question browser's filters and list. It follows question.js in one module.
// The address is the only state: a control writes to it, and the controls and the list are then set from it.
const PAGE = 25;
const PREFIX = "#questions";
const FILTERS = ["split", "judge", "system", "against", "outcome", "type", "search"];
const form = document.getElementById("filters");
const [list, count, more, lost] = ["list", "count", "more", "lost"].map((id) => document.getElementById(id));

const splits = new Map();
let view;
let matches;
let shown; // the filters that the list was built for

const OUTCOMES = {
  wrong: (question, line) => isRight(question, line, view.judge) === false,
  right: (question, line) => isRight(question, line, view.judge) === true,
  "not scored": (question, line) => isRight(question, line, view.judge) === null,
  "systems differ": (question, line) => view.rivals.some((other) => differ(question, line, other)),
  "judges differ": (question, line) => {
    const verdicts = replyOf(question, line)?.verdicts ?? [];
    const outcomes = verdicts.filter((one) => one.judge !== "metrics").map((one) => one.passed);
    return outcomes.includes(true) && outcomes.includes(false);
  },
  leaked: (question, line) => recallOf(question, line)?.leaked,
};

const PAIR_OUTCOMES = {
  "they differ": (question, a, b) => differ(question, a, b),
  "only the first is right": (question, a, b) => differ(question, a, b) && isRight(question, a, view.judge),
  "only the second is right": (question, a, b) => differ(question, a, b) && isRight(question, b, view.judge),
  "both are wrong": (question, ...both) => both.every((line) => OUTCOMES.wrong(question, line)),
  "one is not scored": (question, ...both) => both.some((line) => OUTCOMES["not scored"](question, line)),
  "any outcome": () => true,
};

function differ(question, a, b) {
  const own = isRight(question, a, view.judge);
  return own !== null && isRight(question, b, view.judge) === !own;
}

function searchable(question) {
  const replies = question.replies.flat().flatMap((reply) => [reply.text, ...reply.verdicts.map((one) => one.reason)]);
  return [question.id, question.text, ...question.gold, ...replies].join("\n").toLowerCase();
}

function splitNamed(name) {
  if (!splits.has(name)) splits.set(name, JSON.parse(document.getElementById(`data-of-${name}`).textContent));
  return splits.get(name);
}

// The lines that this judge has marked.
function linesOf(split, judge) {
  const all = split.systems.flatMap(([name, readers], system) =>
    readers.length ? readers.map((one, reader) => ({ name: `${name} / ${one}`, system, reader })) : { name, system },
  );
  const [first] = split.questions;
  const marked = all.filter((line) => first && (judge === EVIDENCE ? recallOf(first, line) : verdictOf(first, line, judge)));
  return marked.length ? marked : all;
}

// Sets the controls to what the address names, or else to their first choice. Returns what this page does not have.
function setControls(address) {
  const unknown = [];
  function choose(name, choices) {
    const select = form.elements[name];
    if (choices) select.replaceChildren(...choices.map((one) => new Option(...[one, one].flat().slice(0, 2))));
    select.value = address.get(name) ?? select.options[0].value;
    if (select.selectedIndex < 0) {
      unknown.push(address.get(name));
      select.selectedIndex = 0;
    }
    return select.value;
  }

  const split = splitNamed(choose("split"));
  const judge = choose("judge", split.judges);
  const all = linesOf(split, judge);
  const names = all.map((line) => line.name);
  const system = choose("system", [["Any system", ""], ...names]);
  const against = choose("against", [["No other", ""], ...(system ? names.filter((name) => name !== system) : [])]);
  form.elements.against.disabled = !system;
  const lines = system ? [system, against].filter(Boolean).map((name) => all[names.indexOf(name)]) : all;
  view = { split, judge, lines, rivals: all, paired: Boolean(against) };

  const distinct = (read) => [...new Set(split.questions.flatMap(read))].filter(Boolean).sort();
  const causes = distinct((question) => all.map((line) => causeOf(question, line, judge)));
  const leaks = split.questions.some((question) => question.recalls.some((recall) => recall?.leaked));
  const outcomes = Object.keys(OUTCOMES).filter((name) => leaks || name !== "leaked");
  const single = [["Any outcome", ""], ...outcomes, ...causes.map((cause) => [`wrong: ${cause}`, cause])];
  choose("outcome", against ? Object.keys(PAIR_OUTCOMES) : single);
  choose("type", [["Any type", ""], ...distinct((question) => question.type)]);
  const search = address.get("search") ?? "";
  if (form.elements.search.value !== search) form.elements.search.value = search;
  return unknown;
}

function filter() {
  const { type, outcome, search } = Object.fromEntries(new FormData(form));
  const terms = search.toLowerCase().split(/\s+/).filter(Boolean);
  const holds = OUTCOMES[outcome] ?? ((question, line) => causeOf(question, line, view.judge) === outcome);
  const hasOutcome = (question) =>
    view.paired ? PAIR_OUTCOMES[outcome](question, ...view.lines) : view.lines.some((line) => holds(question, line));
  const { questions, total, repeated } = view.split;
  matches = questions.filter(
    (question) =>
      (!type || question.type === type) &&
      (!outcome || hasOutcome(question)) &&
      terms.every((term) => (question.searchable ??= searchable(question)).includes(term)),
  );
  const facts = [
    `${spelt(matches.length)} of ${spelt(questions.length)} questions.`,
    questions.length < total && `The page holds the first ${spelt(questions.length)} of ${spelt(total)}.`,
    repeated && "They show the first repeat.",
    `Marks by ${view.judge}, from the left: ${view.lines.map((line) => line.name).join(", ")}.`,
  ];
  count.textContent = facts.filter(Boolean).join(" ");
  list.replaceChildren();
  extend(PAGE);
}

function extend(size) {
  list.append(...matches.slice(list.children.length, size).map((question) => row(view, question)));
  more.hidden = list.children.length === matches.length;
}

function addressed() {
  return new URLSearchParams(location.hash.startsWith(`${PREFIX}?`) ? location.hash.slice(PREFIX.length + 1) : "");
}

function show({ scroll }) {
  const address = addressed();
  const unknown = setControls(address);
  const filters = JSON.stringify(FILTERS.map((name) => form.elements[name].value));
  if (filters !== shown) filter();
  shown = filters;

  const open = address.getAll("open");
  const places = open.map((id) => matches.findIndex((question) => question.id === id));
  unknown.push(...open.filter((_, index) => places[index] < 0));
  extend(Math.ceil((Math.max(-1, ...places) + 1) / PAGE) * PAGE);
  for (const one of list.children) one.open = open.includes(one.dataset.id);
  lost.hidden = !unknown.length;
  lost.textContent = `The address names what this view does not have: ${unknown.join(", ")}.`;

  document.querySelector(".linked")?.classList.remove("linked");
  if (!address.size) return;
  document.getElementById("to-questions").hash = location.hash;
  const target = list.children[places.at(-1)] ?? document.getElementById("questions");
  target.classList.add("linked");
  if (scroll) target.scrollIntoView({ block: "nearest" });
}

// The controls as an address. One that depends on the control that changed is kept only if it still fits.
function chosen() {
  const address = new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
  setControls(address);
  return new URLSearchParams([...new FormData(form)].filter(([, value]) => value));
}

function go(address, { replace = false } = {}) {
  history[replace ? "replaceState" : "pushState"](null, "", `${PREFIX}?${address}`);
  show({ scroll: false });
}

if (form) {
  form.addEventListener("submit", (event) => event.preventDefault());
  // One step back undoes a whole search, and not its last letter.
  form.addEventListener("input", ({ target }) => go(chosen(), { replace: target.name === "search" && addressed().has("search") }));
  list.addEventListener("click", (event) => {
    const question = event.target.closest("summary")?.parentElement;
    if (!question?.matches(".question")) return;
    event.preventDefault();
    const address = chosen();
    for (const one of list.children) if (one.open !== (one === question)) address.append("open", one.dataset.id);
    go(address);
  });
  more.addEventListener("click", () => extend(list.children.length + PAGE));
  addEventListener("hashchange", () => show({ scroll: true }));
  show({ scroll: true });
}
