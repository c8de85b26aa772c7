// One result, large: phrases that light up their objects, and a pursuit's questions one by one.
"use strict";

let viewed = null;

function view(row) {
  viewed = row;
  byId("name").textContent = row.name;
  byId("stage").replaceChildren(element("div", "frame", pictureOf(row)));
  byId("facts").replaceChildren();
  if (!byId("viewer").open) byId("viewer").showModal();
  const script = Object.assign(document.createElement("script"), { src: `results/${row.id}.js` });
  script.onload = () => script.remove();
  script.onerror = () => byId("facts").replaceChildren(`results/${row.id}.js is missing.`);
  document.head.append(script);
}

// Called by results/N.js.
function showDetails(details) {
  if (details.id !== viewed.id) return;
  const picture = byId("stage").querySelector(".picture");
  const canvas = element("canvas", "spot");
  picture.replaceChildren(...picture.querySelectorAll("img"), canvas);
  const lights = new Lights(picture, canvas, details.objects);
  const section = (title, parts) => (parts.length ? [element("h3", "", title), ...parts] : []);
  const mentions = details.mentions ?? [];
  byId("facts").replaceChildren(
    ...section("Captions", viewed.captions.map((_, number) => caption(number, mentions, lights))),
    ...section("To check", warnings(details, mentions, lights)),
    ...section("Questions", details.queries?.length ? questions(details.queries, lights) : []),
    ...section("Objects", objectList(details.objects, picture, lights)),
    ...section("Scene", viewed.sceneType ? [element("p", "", viewed.sceneType)] : []),
  );
}

// Ties elements to objects: pointing at one lights its objects, and all else that is tied to them.
class Lights {
  constructor(picture, canvas, objects) {
    Object.assign(this, { picture, canvas, objects, tied: [], resting: [] });
  }

  tie(made, rows) {
    this.tied.push([made, rows]);
    made.tabIndex = made.matches(".box") ? -1 : 0;
    made.onmouseenter = made.onfocus = () => this.light(rows);
    made.onmouseleave = made.onblur = () => this.light([]);
    return made;
  }

  // `resting` is what stays lit while nothing is pointed at.
  light(rows, resting = this.resting) {
    this.resting = resting;
    const shown = rows.length ? rows.map((row) => this.objects[row]) : resting;
    for (const [made, own] of this.tied) made.classList.toggle("lit", own.some((row) => rows.includes(row)));
    this.picture.classList.toggle("lighting", shown.length > 0);
    spotlight(this.canvas, viewed.size, shown);
  }
}

// The objects that a phrase probably means, or failing those the likeliest.
function meant(mention) {
  return mention.objects.filter(([, chance], rank) => chance >= LIKELY || rank < mention.count).map(([row]) => row);
}

function caption(number, mentions, lights) {
  const letters = Array.from(viewed.captions[number]); // Offsets count code points.
  const line = element("p", "caption");
  let at = 0;
  for (const mention of mentions.filter((m) => m.caption === number).sort((a, b) => a.start - b.start)) {
    if (mention.start < at) continue;
    const phrase = element("span", "phrase", letters.slice(mention.start, mention.end).join(""));
    phrase.classList.toggle("doubted", mention.doubt + mention.count_doubt >= LIKELY);
    const chances = mention.objects.map(([, chance]) => percent(chance)).join(", ");
    phrase.title = `${mention.label}: ${chances || "no object found"}`;
    line.append(letters.slice(at, mention.start).join(""), lights.tie(coloured(phrase, mention.label), meant(mention)));
    at = mention.end;
  }
  line.append(letters.slice(at).join(""));
  return line;
}

function warnings(details, mentions, lights) {
  const found = new Map();
  for (const mention of mentions) {
    const { label, doubt, count_doubt: miscounted } = mention;
    if (doubt + miscounted < LIKELY) continue;
    const claim = mention.negated ? `There seems to be a ${label} after all` : `No ${label} seen`;
    const text = doubt >= miscounted ? `${claim} (${percent(doubt)})` : `Not ${mention.count} × ${label} (${percent(miscounted)})`;
    found.set(text, lights.tie(element("p", "alarm", text), meant(mention)));
  }
  const unsaid = (details.unmentioned ?? []).filter(([row, chance]) => chance >= LIKELY && details.objects[row]);
  for (const label of new Set(unsaid.map(([row]) => details.objects[row].label))) {
    const rows = unsaid.map(([row]) => row).filter((row) => details.objects[row].label === label);
    found.set(label, lights.tie(element("p", "faint", `No caption mentions: ${label}`), rows));
  }
  return [...found.values()];
}

function meter(label, chance) {
  const bar = element("i", "");
  bar.style.width = percent(chance);
  return coloured(element("div", "meter", element("span", "", label), bar, element("span", "", percent(chance))), label);
}

function objectList(objects, picture, lights) {
  const listed = [...objects.entries()].filter(([, item]) => item);
  const area = ([x0, y0, x1, y1]) => (x1 - x0) * (y1 - y0);
  // Small boxes go on top, where the pointer can reach them.
  for (const [row, { label, box, score }] of [...listed].sort((a, b) => area(b[1].box) - area(a[1].box))) {
    const roomy = box[2] - box[0] > viewed.size[0] / 12;
    const drawn = boxOf(box, viewed.size, label, roomy && `${label} ${percent(score)}`);
    drawn.classList.toggle("unlikely", score < LIKELY || viewed.drawn);
    picture.append(lights.tie(drawn, [row]));
  }
  const meters = listed.map(([row, { label, score }]) => lights.tie(meter(label, score), [row]));
  return meters.length ? meters : [element("p", "faint", "None found.")];
}

// Step 0 is the result; step N is the Nth question's window and its answer.
function questions(queries, lights) {
  const slider = Object.assign(element("input", ""), { type: "range", min: 0, max: queries.length, value: 0 });
  slider.ariaLabel = "Question";
  const answer = element("div", "answer");
  const show = (step) => {
    slider.value = step;
    const query = queries[slider.value - 1];
    lights.light([], query ? [query] : []);
    const text = query
      ? `Question ${slider.value} of ${queries.length}, expected to tell ${query.bits.toFixed(2)} bits. What is in this window?`
      : `The result, after ${queries.length} questions.`;
    answer.replaceChildren(element("p", "", text), ...Object.entries(query?.answer ?? {}).map((pair) => meter(...pair)));
  };
  const button = (text, move) => Object.assign(element("button", "", text), { onclick: () => show(+slider.value + move) });
  slider.oninput = () => show(slider.value);
  show(0);
  return [element("div", "steps", button("Back", -1), slider, button("Step", 1)), answer];
}
