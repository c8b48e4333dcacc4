// The list of studies: filtered and sorted here, and drawn a page at a time so that thousands stay quick.
const URGENCY = { review: 0, failed: 1, ok: 2, waiting: 3, rejected: 4, accepted: 5 };
const PAGE = 150;
const collator = new Intl.Collator(undefined, { numeric: true });
const $ = (selector) => document.querySelector(selector);
const studies = new Map();
let [seen, limit, sort] = [0, PAGE, JSON.parse(sessionStorage.getItem("sort")) ?? { key: "urgency", sign: 1 }];

export function element(tag, text, className = "") {
  return Object.assign(document.createElement(tag), { textContent: text, className });
}

export const link = (name) => `#${encodeURIComponent(name)}`;

export function listed() {
  const [words, statuses, exam] = ["#search", "#status-filter", "#exam-filter"].map((id) => $(id).value.toLowerCase());
  const order = (a, b) => (sort.key === "urgency" ? a.urgency - b.urgency : collator.compare(a[sort.key], b[sort.key]));
  return [...studies.values()]
    .filter((row) => row.text.includes(words) && (!statuses || statuses.split(" ").includes(row.status)))
    .filter((row) => !exam || row.exam.toLowerCase() === exam)
    .sort((a, b) => sort.sign * order(a, b));
}

export function draw() {
  const [rows, focused] = [listed(), document.activeElement.closest("tbody a")?.hash];
  const lines = rows.slice(0, limit).map((row) => {
    const [line, cells] = [element("tr"), [0, 1, 2, 3].map(() => element("td"))];
    cells[0].append(Object.assign(element("a", row.study), { href: link(row.study) }));
    cells[1].append(row.exam);
    cells[2].append(element("span", row.status, `status ${row.status}`), row.corrected ? " corrected" : "");
    cells[3].append(...row.causes.map((cause) => element("p", cause, "small")));
    line.append(...cells);
    return line;
  });
  $("#worklist tbody").replaceChildren(...lines);
  lines.map((line) => line.querySelector("a")).find((a) => a.hash === focused)?.focus();
  $("#more").hidden = rows.length <= limit;
  const count = (status) => [...studies.values()].filter((row) => row.status === status).length;
  $("#counts").textContent = Object.keys(URGENCY).filter(count).map((status) => `${count(status)} ${status}`).join(", ");
  for (const head of document.querySelectorAll("#worklist th")) {
    head.ariaSort = head.dataset.key !== sort.key ? null : sort.sign > 0 ? "ascending" : "descending";
  }
}

export async function update() {
  const news = await (await fetch(`api/studies?seen=${seen}`)).json();
  seen = news.seen;
  for (const row of news.rows) {
    if (row.gone) studies.delete(row.study);
    else studies.set(row.study, { ...row, urgency: URGENCY[row.status], text: `${row.study} ${row.causes}`.toLowerCase() });
    const exams = $("#exam-filter");
    if (row.exam && ![...exams.options].some((option) => option.value === row.exam)) exams.add(new Option(row.exam));
  }
  const signed = [...studies.values()].filter((row) => row.urgency >= URGENCY.rejected).length;
  const measuring = news.measured < news.total ? `Measuring: ${news.measured} of ${news.total}. ` : "";
  $("#progress").textContent = `${measuring}${signed} of ${news.total} signed off`;
  if (news.rows.length && !$("#worklist").hidden) draw();
}

for (const id of ["#search", "#status-filter", "#exam-filter"]) $(id).addEventListener("input", () => draw((limit = PAGE)));
$("#more").addEventListener("click", () => draw((limit += PAGE)));
for (const head of document.querySelectorAll("#worklist th")) {
  head.addEventListener("click", () => {
    sort = { key: head.dataset.key, sign: sort.key === head.dataset.key ? -sort.sign : 1 };
    draw(sessionStorage.setItem("sort", JSON.stringify(sort)));
  });
}
