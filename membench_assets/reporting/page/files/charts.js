// Draws the charts from the top down, and lets the page respond between them.

// A saved chart is drawn afresh, so it is dark on white whatever the page's theme.
function saver(view, name, type) {
  const button = Object.assign(document.createElement("button"), { type: "button" });
  button.textContent = `Save ${type.toUpperCase()}`;
  button.addEventListener("click", async () => {
    const href = await view.toImageURL(type, type === "png" ? 2 : 1);
    Object.assign(document.createElement("a"), { href, download: `${name}.${type}` }).click();
  });
  return button;
}

// Each chart pushes down what the address points at. That is kept in view until the reader takes over.
let following = true;
for (const name of ["wheel", "keydown", "pointerdown"]) addEventListener(name, () => (following = false), { once: true });

for (const figure of document.querySelectorAll("figure[data-name]")) {
  const spec = JSON.parse(figure.firstElementChild.textContent);
  const [chart, caption] = ["div", "figcaption"].map((tag) => figure.appendChild(document.createElement(tag)));
  const { view } = await window.vegaEmbed(chart, spec, { renderer: "svg", actions: false });
  caption.append(...["png", "svg"].map((type) => saver(view, figure.dataset.name, type)));
  if (following) (document.querySelector(".linked") ?? document.querySelector(":target"))?.scrollIntoView();
  await new Promise((resolve) => setTimeout(resolve));
}
document.body.dataset.drawn = "";
