// One episode as a picture that can be saved: its text, its plan and a legend.

const FIGURE = { width: 780, padding: 14, font: "Helvetica, Arial, sans-serif", line: 20 };
const RULER = document.createElement("canvas").getContext("2d");

function textWidth(text, size) {
  RULER.font = `${size}px ${FIGURE.font}`;
  return RULER.measureText(text).width;
}

// Breaks [text, colour] parts into lines of such parts.
function wrap(parts, width, size) {
  const lines = [[]];
  let used = 0;
  for (const [text, colour] of parts) {
    // XML has no way to write control characters.
    const plain = text.replace(/[\s\p{Cc}\uFFFE\uFFFF]+/gu, " ");
    for (const word of plain.match(/ ?[^ ]{1,40}| /gu) ?? []) {
      const needed = textWidth(word, size);
      if (used + needed > width) {
        lines.push([[word.trimStart(), colour]]);
        used = needed;
      } else {
        lines.at(-1).push([word, colour]);
        used += needed;
      }
    }
  }
  return lines;
}

function drawFigure({ title, text, layout, marks, legend }, whole) {
  const inner = FIGURE.width - 2 * FIGURE.padding;
  const shapes = [];
  let y = 0;
  for (const [parts, size] of [[[[title, COLOURS.muted]], 13], [text, 15]]) {
    shapes.push(svg("text", { "font-size": size }, wrap(parts, inner, size).map((line) =>
      svg("tspan", { x: 0, y: (y += FIGURE.line) - 6 },
        line.map(([word, colour]) => svg("tspan", { fill: colour }, word))))));
  }
  const plan = drawPlan(layout, marks, inner, whole);
  shapes.push(svg("g", { transform: `translate(0,${y + 4})` }, plan.node));
  y += plan.height + 14;
  let x = 12;
  for (const [symbol, label] of legend) {
    shapes.push(svg("g", { transform: `translate(${x},${y})` }, symbol,
      svg("text", { x: 16, y: 4, "font-size": 13, fill: COLOURS.ink }, label)));
    x += textWidth(label, 13) + 46;
  }
  const [width, height] = [FIGURE.width, Math.ceil(y + 8 + 2 * FIGURE.padding)];
  return svg("svg", {
    width, height, viewBox: `0 0 ${width} ${height}`, "font-family": FIGURE.font,
    role: "img", "aria-label": title,
  },
  svg("rect", { width, height, fill: "white" }),
  svg("g", { transform: `translate(${FIGURE.padding},${FIGURE.padding})` }, shapes));
}

function download(name, address) {
  html("a", { href: address, download: name }).click();
}

function addressOf(picture) {
  const source = new XMLSerializer().serializeToString(picture);
  return URL.createObjectURL(new Blob([source], { type: "image/svg+xml" }));
}

const SAVERS = {
  async PNG(picture, name) {
    const image = html("img", { src: addressOf(picture) });
    await image.decode();
    const canvas = html("canvas", { width: 3 * image.width, height: 3 * image.height });
    canvas.getContext("2d").drawImage(image, 0, 0, canvas.width, canvas.height);
    canvas.toBlob((blob) => download(`${name}.png`, URL.createObjectURL(blob)));
  },
  SVG(picture, name) {
    download(`${name}.svg`, addressOf(picture));
  },
  // The browser's own "Save as PDF" keeps lines and text as vectors.
  PDF(picture) {
    const size = ["width", "height"].map((side) => `${+picture.getAttribute(side) + 1}px`);
    document.getElementById("printed")?.remove();
    const printed = html("div", { id: "printed" }, picture.cloneNode(true),
      html("style", {}, `@page { size: ${size.join(" ")}; margin: 0 }`));
    document.body.append(printed);
    addEventListener("afterprint", () => printed.remove(), { once: true });
    print();
  },
};

// Returns {node, show}. `show` takes a name for files, and what to draw.
function figureBox() {
  const frame = html("div", { class: "figure" });
  let [whole, name, drawing] = [false];
  const redraw = () => frame.replaceChildren(drawFigure(drawing, whole));
  const zoom = button("Whole house", () => {
    zoom.setAttribute("aria-pressed", (whole = !whole));
    redraw();
  }, { "aria-pressed": false });
  const savers = Object.entries(SAVERS).map(([format, save]) =>
    button(`Save ${format}`, () => save(frame.firstChild, name.replace(/[^\w+-]/g, "_"))));
  return {
    node: html("div", {}, html("div", { class: "controls" }, zoom, savers), frame),
    show(...given) {
      [name, drawing] = given;
      redraw();
    },
  };
}
