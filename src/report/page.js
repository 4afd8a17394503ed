"use strict";
const byId = (id) => document.getElementById(id);
const { slides, kinds, pictures } = JSON.parse(byId("data").textContent);
const pictured = Object.keys(pictures).map(Number);
const slider = byId("slider");
const [first, last] = [byId("timeline").dataset.first, byId("timeline").dataset.last].map(Number);

function shape(tag, attributes, text = "") {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  Object.entries(attributes).forEach(([name, value]) => element.setAttribute(name, value));
  element.textContent = text;
  return element;
}

function box([x, y, width, height], attributes) {
  return shape("rect", { x, y, width, height, ...attributes });
}

function item(text) {
  return Object.assign(document.createElement("li"), { textContent: text });
}

// The last of equals, which is a layer's last recoat.
function nearest(rows, distance) {
  return rows.reduce((best, row) => (distance(row) <= distance(best) ? row : best), rows[0]);
}

function caption(row, source) {
  if (source === undefined) return "No picture was kept.";
  if (source !== row) return `This picture is of layer ${slides[source][0]}. The findings are of layer ${slides[row][0]}.`;
  return pictures[row].is_of_bed ? "After the recoat, with the light evened." : "The camera's frame, which could not be judged.";
}

function show(wanted) {
  slider.value = wanted;
  const row = Number(slider.value);
  const [layer, state, reason, when, defectCount, defects, unseen] = slides[row];
  const source = nearest(pictured, (other) => Math.abs(other - row));
  const picture = pictures[source] ?? { uri: "", is_of_bed: true, parts: [] };

  byId("number").value = layer;
  byId("cursor").setAttribute("transform", `translate(${(1000 * (layer + 0.5 - first)) / (last - first + 1)})`);
  Object.assign(byId("heading"), { textContent: `Layer ${layer}: ${state}`, className: state });
  Object.assign(byId("source"), { textContent: caption(row, source), className: source === row ? "" : "other" });
  byId("when").textContent = when;
  byId("reason").textContent = reason;
  byId("picture").src = picture.uri;
  byId("defects").replaceChildren(
    ...defects.map(([kind, area]) => item(`${kinds[kind].name}, ${area} mm²`)),
    ...(defectCount > defects.length ? [item(`and ${defectCount - defects.length} more`)] : []),
  );
  byId("overlay").style.display = byId("overlays").checked && picture.is_of_bed ? "" : "none";
  byId("marks").replaceChildren(
    ...picture.parts.flatMap(([id, [x, y, width, height]]) => [
      box([x - 1, y - 1, width + 2, height + 2], { class: "part" }),
      shape("text", { x: x + width + 3, y: y + height / 2 }, id),
    ]),
    ...defects.map(([kind, , place]) => box(place, { class: "defect", stroke: kinds[kind].colour })),
    ...(unseen ? [box(unseen, { class: "zone" })] : []),
  );
}

function showLayer(layer) {
  show(nearest([...slides.keys()], (row) => Math.abs(slides[row][0] - layer)));
}

function followLink() {
  const layer = location.hash.match(/^#layer-(\d+)$/);
  if (layer) {
    showLayer(Number(layer[1]));
    byId("layers").scrollIntoView();
  }
}

slider.oninput = byId("overlays").onchange = () => show(slider.value);
byId("back").onclick = () => show(Number(slider.value) - 1);
byId("onward").onclick = () => show(Number(slider.value) + 1);
byId("number").onchange = (event) => showLayer(Number(event.target.value));
byId("timeline").onclick = (event) => {
  const { left, width } = byId("timeline").getBoundingClientRect();
  showLayer(first - 0.5 + ((event.clientX - left) / width) * (last - first + 1));
};
window.onhashchange = followLink;
show(slider.value);
followLink();
