// Zoom, search and details for the SVG flame graph. Names are only ever read and set as text.
"use strict";
const byId = (id) => document.getElementById(id);
const frames = Array.from(byId("frames").children, (element) => ({
  element,
  name: element.querySelector("text").textContent,
  title: element.querySelector("title").textContent,
  start: Number(element.dataset.start),
  weight: Number(element.dataset.weight),
  y: Number(element.getAttribute("y")),
}));
const root = frames[0];
let query = "";

function zoom(target) {
  const end = target.start + target.weight;
  for (const frame of frames) {
    const left = Math.max(frame.start, target.start);
    const right = Math.min(frame.start + frame.weight, end);
    frame.element.classList.toggle("hidden", right <= left);
    frame.element.classList.toggle("caller", frame.y < target.y);
    if (right > left) {
      frame.element.setAttribute("x", (100 * (left - target.start)) / target.weight + "%");
      frame.element.setAttribute("width", (100 * (right - left)) / target.weight + "%");
    }
  }
  byId("reset").classList.toggle("hidden", target === root);
}

// Frames are in depth-first order, so a match inside another is not counted twice.
function search(text) {
  let matched = 0;
  let covered = 0;
  query = text;
  for (const frame of frames) {
    const matches = text !== "" && frame !== root &&
        frame.name.toLowerCase().includes(text.toLowerCase());
    frame.element.classList.toggle("match", matches);
    if (matches && frame.start >= covered) {
      matched += frame.weight;
      covered = frame.start + frame.weight;
    }
  }
  byId("search").textContent =
      text ? `"${text}": ${((100 * matched) / root.weight).toFixed(1)}%` : "Search";
}

function ask() {
  search(prompt("Highlight the functions whose names contain:", query) ?? query);
}

for (const frame of frames) {
  frame.element.onclick = () => zoom(frame);
  frame.element.onmouseover = () => (byId("details").textContent = frame.title);
}
byId("reset").onclick = () => zoom(root);
byId("search").onclick = ask;
byId("search").classList.remove("hidden");
window.onkeydown = (event) => {
  if (event.key === "/" || (event.key === "f" && (event.ctrlKey || event.metaKey))) {
    event.preventDefault();
    ask();
  } else if (event.key === "Escape") {
    zoom(root);
    search("");
  }
};
search(new URLSearchParams(location.search).get("s") ?? "");
