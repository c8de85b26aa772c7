// The list of results: filtered, ordered, and shown a page at a time.
"use strict";

const PAGE = 48;
const contradiction = (row) => (row.doubt >= LIKELY ? row.doubt : 0);
const names = new Intl.Collator(undefined, { numeric: true });
const ORDERS = {
  review: (a, b) => contradiction(b) - contradiction(a) || b.uncertainty - a.uncertainty,
  uncertain: (a, b) => b.uncertainty - a.uncertainty,
  certain: (a, b) => a.uncertainty - b.uncertainty,
  name: (a, b) => names.compare(a.name, b.name),
};
let rows = [];
let chosen = [];

function tally(values) {
  const counts = new Map();
  for (const value of values) counts.set(value, (counts.get(value) ?? 0) + 1);
  return counts;
}

// Called by index.js.
function showIndex(index) {
  rows = index.rows;
  for (const pair of Object.entries(index.colours)) colours.set(...pair);
  for (const row of rows) {
    row.classes = new Set([...row.labels, ...row.present]);
    row.text = [row.name, ...row.captions].join("\n").normalize("NFKC").toLowerCase();
  }
  for (const [name, count] of [...tally(rows.flatMap((row) => [...row.classes]))].sort()) {
    byId("class").append(new Option(`${name} (${count.toLocaleString()})`, name));
  }
  byId("title").textContent = index.title;
  document.title = `${index.title} · sceneparse review`;
  choose();
}

function choose() {
  const [label, words] = [byId("class").value, byId("search").value.normalize("NFKC").toLowerCase().trim()];
  chosen = rows.filter((row) => (!label || row.classes.has(label)) && row.text.includes(words));
  chosen.sort(ORDERS[byId("order").value]);
  const share = chosen.length < rows.length ? `${chosen.length.toLocaleString()} of ` : "";
  const contradicted = chosen.filter(contradiction).length.toLocaleString();
  byId("count").textContent = `${share}${rows.length.toLocaleString()} results, ${contradicted} contradicted`;
  showPage(1);
}

function showPage(wanted) {
  const pages = Math.max(Math.ceil(chosen.length / PAGE), 1);
  const page = Math.min(Math.max(Math.floor(wanted) || 1, 1), pages);
  byId("cards").replaceChildren(...chosen.slice((page - 1) * PAGE, page * PAGE).map(card));
  byId("page").value = page;
  byId("pages").textContent = pages;
  byId("earlier").disabled = page === 1;
  byId("later").disabled = page === pages;
  scrollTo(0, 0);
}

function card(row) {
  const picture = pictureOf(row);
  if (!row.drawn) picture.append(...row.boxes.map((box, k) => boxOf(box, row.size, row.labels[k])));
  const counts = tally(row.labels);
  const chips = [...row.classes].map((label) => {
    const count = counts.get(label);
    return coloured(element("span", "chip", count > 1 ? `${label} × ${count}` : label), label);
  });
  const certainty = element("span", "faint", `${percent(1 - row.uncertainty)} certain`);
  const made = element(
    "button",
    "card",
    element("span", "frame", picture),
    element("span", "heading", element("b", "name", row.name), certainty),
    element("span", "chips", ...chips),
    element("span", "said", row.questions === null ? (row.captions[0] ?? "No caption") : `${row.questions} questions`),
    contradiction(row) && element("span", "alarm", `“${row.doubted}” doubted (${percent(row.doubt)})`),
  );
  made.onclick = () => viewAt(chosen.indexOf(row));
  return made;
}

function viewAt(position) {
  if (!chosen[position]) return;
  byId("position").textContent = `${(position + 1).toLocaleString()} of ${chosen.length.toLocaleString()}`;
  view(chosen[position]);
}

const move = (step) => viewAt(chosen.indexOf(viewed) + step);
byId("search").oninput = byId("class").onchange = byId("order").onchange = choose;
byId("masks").onchange = () => byId("cards").classList.toggle("plain", !byId("masks").checked);
byId("layers").onchange = () => byId("stage").classList.toggle("plain", !byId("layers").checked);
byId("page").onchange = () => showPage(byId("page").value);
byId("earlier").onclick = () => showPage(+byId("page").value - 1);
byId("later").onclick = () => showPage(+byId("page").value + 1);
byId("previous").onclick = () => move(-1);
byId("next").onclick = () => move(1);
byId("close").onclick = () => byId("viewer").close();
document.onkeydown = (event) => {
  const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  if (step && byId("viewer").open && event.target.type !== "range") move(step);
};
