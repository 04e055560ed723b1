// Draws floor plans. A layout has `nodes` ({x, y, layer}), `edges` and the
// names of its `layers`, each of which is one floor of one house.

const PANEL = { gap: 10, title: 22, margin: 2.5 /* Metres. */ };

function layoutOf(names, motion) {
  const layout = { nodes: [], edges: [], layers: [] };
  names.forEach((name, second) => {
    const { ids, places, floors, edges } = DATA.scans[name];
    const [first, firstLayer] = [layout.nodes.length, layout.layers.length];
    places.forEach(([x, y], i) => {
      if (second) {
        const [[a, b], [c, d]] = motion.rotation;
        [x, y] = [a * x + c * y + motion.shift[0], b * x + d * y + motion.shift[1]];
      }
      layout.nodes.push({ x, y, id: ids[i], layer: firstLayer + floors[i] });
    });
    for (const [a, b] of edges) layout.edges.push([first + a, first + b]);
    const storeys = Math.max(...floors) + 1;
    for (let floor = 1; floor <= storeys; floor++) {
      layout.layers.push(storeys > 1 ? `${name}, floor ${floor} of ${storeys}` : name);
    }
  });
  return layout;
}

function steps(path) {
  return path.slice(1).map((node, i) => [path[i], node]);
}

// Returns {node, height}: a panel for each layer that `marks` touch.
//
// `marks.lines` are {edges, colour, width, dashes}. `marks.points` are {at, draw},
// where `draw` takes pixels per metre and returns shapes around the origin.
function drawPlan(layout, marks, width, whole) {
  const { nodes } = layout;
  const marked = [
    ...marks.points.map((point) => point.at),
    ...marks.lines.flatMap((line) => line.edges.flat()),
  ];
  const layers = whole
    ? [...layout.layers.keys()]
    : [...new Set(marked.map((i) => nodes[i].layer))];
  const framed = whole ? nodes : marked.map((i) => nodes[i]);
  const [xs, ys] = ["x", "y"].map((axis) => extent(framed.map((node) => node[axis])));
  const [wide, high] = [xs, ys].map(([low, top]) => top - low + 2 * PANEL.margin);

  const columns = Math.min(layers.length, 2);
  const w = (width - PANEL.gap * (columns - 1)) / columns;
  const h = Math.max(280, Math.min(400, (w * high) / wide));
  const scale = Math.min(w / wide, h / high);
  const pixel = (i) => [
    w / 2 + scale * (nodes[i].x - (xs[0] + xs[1]) / 2),
    h / 2 - scale * (nodes[i].y - (ys[0] + ys[1]) / 2),
  ].map((value) => Math.round(10 * value) / 10);

  const strokes = (edges, style) => edges.length > 0 && svg("path", {
    d: edges.map(([a, b]) => `M${pixel(a)}L${pixel(b)}`).join(""),
    fill: "none", "stroke-linecap": "round", stroke: style.colour,
    "stroke-width": style.width, "stroke-dasharray": style.dashes, opacity: style.opacity,
  });

  const panels = layers.map((layer, place) => {
    const here = (i) => nodes[i].layer === layer;
    const top = Math.floor(place / columns) * (h + PANEL.title + PANEL.gap);
    const metres = scale > 25 ? 2 : 5;
    return svg("g", {
      class: "panel", transform: `translate(${(place % columns) * (w + PANEL.gap)},${top})`,
    },
    svg("text", { y: 15, "font-size": 13, fill: COLOURS.muted }, layout.layers[layer]),
    svg("svg", { y: PANEL.title, width: w, height: h },
      svg("rect", { width: w, height: h, fill: "#f8f9fa" }),
      strokes(layout.edges.filter((edge) => edge.every(here)), { colour: COLOURS.faint, width: 1 }),
      nodes.map((node, i) => here(i) && svg("circle", {
        cx: pixel(i)[0], cy: pixel(i)[1], r: 2.5, fill: "#aab4bd",
      }, svg("title", {}, node.id))),
      marks.lines.map((line) => [
        // What happens on other layers is only hinted at.
        strokes(line.edges.filter((edge) => !edge.some(here)),
          { ...line, width: 1.5, dashes: "1 5", opacity: 0.6 }),
        strokes(line.edges.filter((edge) => edge.some(here)), line),
      ]),
      marks.points.map(({ at, draw }) => here(at) &&
        svg("g", { transform: `translate(${pixel(at)})` }, draw(scale))),
      svg("path", { d: `M10,${h - 10}h${metres * scale}`, stroke: COLOURS.muted }),
      svg("text", { x: 10, y: h - 15, "font-size": 11, fill: COLOURS.muted }, `${metres} m`)));
  });
  const rows = Math.ceil(layers.length / columns);
  return { node: svg("g", {}, panels), height: rows * (h + PANEL.title + PANEL.gap) };
}

const SYMBOLS = {
  start: (heading) => svg("path", {
    d: "M0,-12L8,8L0,4L-8,8Z", fill: COLOURS.ink, stroke: "white",
    transform: `rotate(${(heading * 180) / Math.PI})`,
  }),
  goal: () => svg("circle", { r: 8, fill: "white", stroke: COLOURS.blue, "stroke-width": 3 }),
  stop: () => svg("rect", {
    x: -5, y: -5, width: 10, height: 10, fill: COLOURS.orange, stroke: "white",
  }),
  line: ({ colour, width, dashes }) => svg("path", {
    d: "M-11,0H11", stroke: colour, "stroke-width": width, "stroke-dasharray": dashes,
  }),
  label: (text, x, y, colour) => svg("text", {
    x, y, "font-size": 12, "font-weight": "bold", fill: colour,
    stroke: "white", "stroke-width": 3, "paint-order": "stroke",
  }, text),
};
