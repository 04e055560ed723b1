// The tab of learning curves: a chart for each metric, a line for each split.

const CHART = { width: 340, height: 210, left: 52, right: 16, top: 44, bottom: 22 };

function ticks([low, high]) {
  const rough = (high - low) / 4;
  const power = 10 ** Math.floor(Math.log10(rough));
  const gap = power * [1, 2, 5, 10].find((factor) => factor * power >= rough);
  const first = Math.ceil(low / gap);
  return Array.from({ length: Math.floor(high / gap) - first + 1 }, (_, i) => (first + i) * gap);
}

function rounded(value) {
  return value.toLocaleString("en", { maximumSignificantDigits: 3 });
}

function chart(title, lines) {
  const { width, height, left, right, top, bottom } = CHART;
  const points = lines.flatMap((line) => line.points);
  const xs = [0, Math.max(1, ...points.map(([step]) => step))];
  const [low, high] = extent(points.map(([, value]) => value));
  const slack = 0.05 * (high - low) || 0.5;
  const ys = [low - slack, high + slack];
  const x = (step) => left + ((width - left - right) * step) / xs[1];
  const y = (value) => top + ((height - top - bottom) * (ys[1] - value)) / (ys[1] - ys[0]);
  const colours = [COLOURS.blue, COLOURS.orange, COLOURS.green];
  const readout = svg("text", { x: left, y: 32 });
  const label = (text, attributes) => svg("text", { fill: COLOURS.muted, ...attributes }, text);

  function read(pixel) {
    const away = ([step]) => Math.abs(x(step) - pixel);
    const nearest = lines.map((line) => line.points.reduce((a, b) => (away(b) < away(a) ? b : a)));
    readout.replaceChildren(`Step ${count(Math.round(nearest[0][0]))}:`, ...lines.map((line, i) =>
      svg("tspan", { dx: 8, fill: colours[i] }, `${line.name} ${rounded(nearest[i][1])}`)));
  }

  read(width);
  const node = svg("svg", {
    viewBox: `0 0 ${width} ${height}`, "font-size": 11, role: "img", "aria-label": title,
    onpointermove: (event) => read((event.offsetX * width) / node.clientWidth),
    onpointerleave: () => read(width),
  },
  svg("text", { x: left, y: 15, "font-size": 13, "font-weight": "bold" }, title),
  readout,
  ticks(ys).map((value) => [
    svg("path", { d: `M${left},${y(value)}H${width - right}`, stroke: "#e6eaed" }),
    label(rounded(value), { x: left - 5, y: y(value) + 4, "text-anchor": "end" }),
  ]),
  ticks(xs).filter(Number.isInteger).map((step) =>
    label(count(step), { x: x(step), y: height - 6, "text-anchor": "middle" })),
  lines.map(({ points }, i) => [
    svg("polyline", {
      points: points.map(([step, value]) => [x(step), y(value)]).join(" "),
      fill: "none", stroke: colours[i], "stroke-width": 1.5,
    }),
    points.length < 30 && points.map(([step, value]) =>
      svg("circle", { cx: x(step), cy: y(value), r: 2.5, fill: colours[i] })),
  ]));
  return node;
}

function curvesTab() {
  return html("div", {}, Object.entries(DATA.curves).map(([stage, series]) => {
    const lines = Object.entries(series).map(([key, points]) => {
      const [, name = "", metric] = key.match(/^(?:(val_\w+)\/)?(.*)$/s);
      return { name, metric, points };
    });
    const rank = ({ metric, name }) => (["success", "bleu"].includes(metric) ? 0 : metric === "loss" ? 1 : name ? 2 : 3);
    const charts = Map.groupBy(lines.sort((a, b) => rank(a) - rank(b)), (line) => line.metric);
    return [
      html("h2", {}, `Training the ${stage}`),
      html("div", { class: "charts" }, [...charts].map(([metric, own]) => chart(metric, own))),
    ];
  }));
}
