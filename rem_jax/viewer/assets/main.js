// The header and its tabs, each of which is built when it is first opened.

const TABS = [
  ["Episodes", DATA.episodes.length, episodesTab],
  ["Learning curves", Object.keys(DATA.curves).length, curvesTab],
  ["Mixing", DATA.mixing, mixingTab],
].filter(([, present]) => present);

const content = html("main", {}, "There is nothing to show yet.");
const tabs = TABS.map(([name, , build]) => {
  let built;
  const tab = button(name, () => {
    tabs.forEach((other) => other.setAttribute("aria-selected", other === tab));
    content.replaceChildren((built ??= build()));
  }, { role: "tab" });
  return tab;
});

document.title = DATA.title;
document.body.append(
  html("header", {},
    html("h1", {}, DATA.title),
    html("nav", { class: "controls", role: "tablist", style: "margin: 0" }, tabs),
    html("span", { class: "muted" }, DATA.note)),
  content);
tabs[0]?.click();
