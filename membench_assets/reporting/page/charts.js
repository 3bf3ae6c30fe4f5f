// Draws the charts from the top down, and lets the page respond between them.
for (const figure of document.querySelectorAll("figure[data-name]")) {
  const spec = JSON.parse(figure.firstElementChild.textContent);
  const actions = { export: true, source: false, compiled: false, editor: false };
  const options = { renderer: "svg", actions, downloadFileName: figure.dataset.name, scaleFactor: 2 };
  await window.vegaEmbed(figure.appendChild(document.createElement("div")), spec, options);
  await new Promise((resolve) => setTimeout(resolve));
}
document.body.dataset.drawn = "";
