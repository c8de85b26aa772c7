// Elements, and pictures of results. Names and captions only ever enter the page as text nodes.
"use strict";

const LIKELY = 0.5;
const colours = new Map();
const byId = (id) => document.getElementById(id);
const percent = (chance) => `${Math.round(100 * chance)}%`;

function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children.filter((child) => child));
  return made;
}

function coloured(made, label) {
  made.style.setProperty("--colour", `rgb(${colours.get(label) ?? [255, 255, 255]})`);
  return made;
}

// A result's photo and mask, as large as fits its frame.
function pictureOf(row) {
  const picture = element("span", "picture");
  picture.style.setProperty("--ratio", row.size[0] / row.size[1]);
  const layers = [["photo", row.photo], ["mask", row.masked && !row.drawn && `masks/${row.id}.png`]];
  for (const [className, source] of layers.filter((layer) => layer[1])) {
    picture.append(Object.assign(element("img", className), { loading: "lazy", alt: "", src: source }));
  }
  return picture;
}

function boxOf([x0, y0, x1, y1], [width, height], label, text) {
  const box = coloured(element("span", "box", text && element("span", "chip", text)), label);
  const shares = { left: x0 / width, top: y0 / height, width: (x1 - x0) / width, height: (y1 - y0) / height };
  for (const [side, share] of Object.entries(shares)) box.style[side] = `${100 * share}%`;
  return box;
}

// COCO packs each run length in 5-bit groups, after the third as a difference from the last but one.
function runLengths(text) {
  const runs = [];
  for (let at = 0; at < text.length; ) {
    let value = 0, shift = 0, code;
    do {
      code = text.charCodeAt(at++) - 48;
      value += (code & 31) * 2 ** shift;
      shift += 5;
    } while (code & 32);
    if (code & 16) value -= 2 ** shift;
    runs.push(runs.length > 2 ? value + runs[runs.length - 2] : value);
  }
  return runs;
}

// Darkens the photo everywhere but on some objects: their masks, or their boxes if they have none.
function spotlight(canvas, [width, height], objects) {
  const scale = Math.min(1, 1400 / Math.max(width, height));
  canvas.width = Math.ceil(width * scale);
  canvas.height = Math.ceil(height * scale);
  if (!objects.length) return;
  const pen = canvas.getContext("2d");
  pen.fillStyle = "#000000b0";
  pen.fillRect(0, 0, canvas.width, canvas.height);
  const clear = (x0, y0, x1, y1) => {
    const [left, top] = [Math.floor(x0 * scale), Math.floor(y0 * scale)];
    pen.clearRect(left, top, Math.ceil(x1 * scale) - left, Math.ceil(y1 * scale) - top);
  };
  for (const { box, mask } of objects) {
    if (!mask) {
      clear(...box);
      continue;
    }
    let start = 0;
    runLengths(mask.counts).forEach((run, index) => {
      for (let x = Math.floor(start / height); index % 2 && x * height < start + run; x++) {
        clear(x, Math.max(start - x * height, 0), x + 1, Math.min(start + run - x * height, height));
      }
      start += run;
    });
  }
}
