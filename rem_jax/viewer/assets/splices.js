// The tab of mixing: two houses joined, and an episode that crosses the join.

const HEAD = { colour: COLOURS.blue, width: 4 };
const TAIL = { colour: COLOURS.orange, width: 4 };
const CUT = { colour: COLOURS.ink, width: 2, dashes: "4 4" };
const JOIN = { colour: "#f0c929", width: 13 };

function spliceDrawing(splice) {
  const scene = DATA.mixing.scenes[splice.scene];
  const [s1, t1, s2, t2] = scene.ends;
  const { path, crossing } = splice;
  return {
    title: `${splice.id} · ${scene.scans.join(" joined to ")}`,
    text: [[splice.head.before, HEAD.colour], [splice.tail.after, TAIL.colour]],
    layout: layoutOf(scene.scans, scene),
    marks: {
      lines: [
        { edges: [[s1, t2], [t1, s2]], ...JOIN },
        { edges: steps(path.slice(0, crossing + 1)), ...HEAD },
        { edges: steps(path.slice(crossing)), ...TAIL },
        { edges: [[s1, t1], [s2, t2]], ...CUT },
      ],
      points: [
        { at: path[0], draw: () => SYMBOLS.start(splice.heading) },
        { at: path.at(-1), draw: SYMBOLS.goal },
      ],
    },
    legend: [
      [SYMBOLS.start(0), "Start"],
      [SYMBOLS.line(HEAD), "First episode"],
      [SYMBOLS.line(TAIL), "Second episode"],
      [SYMBOLS.goal(), "Goal"],
      [SYMBOLS.line(CUT), DATA.mixing.key_edges ? "Key edges, cut" : "Cut edges"],
      [SYMBOLS.line(JOIN), "Join"],
    ],
  };
}

function mixingTab() {
  const { scenes, splices, total } = DATA.mixing;
  const [figure, origins] = [figureBox(), html("div")];
  const text = ({ head, tail }) => head.before + tail.after;
  const house = (side) => (splice) => scenes[splice.scene].scans[side];
  const kept = (words, { colour }) => html("span", { style: `color: ${colour}` }, words);
  const origin = ({ id }, ...parts) =>
    html("p", { class: "origin", hidden: id ? null : "" }, html("b", {}, `${id}: `), parts);
  return browser({
    items: splices,
    columns: [
      { name: "First house", value: house(0) },
      { name: "Second house", value: house(1) },
      { name: "Instruction", value: text },
      { name: "Viewpoints", digits: 0, value: (splice) => splice.path.length },
    ],
    filters: [{ name: "first house", value: house(0) }, { name: "second house", value: house(1) }],
    words: (splice) => `${splice.id} ${text(splice)}`,
    summary: (shown) => `Mixed episodes: ${count(shown.length)} of ${count(total)}`,
    detail: html("div", {}, figure.node, origins),
    choose(splice) {
      const { head, tail } = splice;
      figure.show(splice.id, spliceDrawing(splice));
      origins.replaceChildren(
        html("h2", {}, "Made from"),
        origin(head, kept(head.before, HEAD), html("s", {}, head.after)),
        origin(tail, html("s", {}, tail.before), kept(tail.after, TAIL)));
    },
  });
}
