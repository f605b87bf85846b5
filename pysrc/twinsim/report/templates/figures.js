// Enlarging and downloading figures.

// Show a figure whole, as large as the screen allows. It can then be zoomed, and moved about.
function enlarge(original) {
  const image = original.cloneNode();
  const zoom = button("Zoom in", "Switch between the whole figure and its details", toggleZoom);
  const close = button("Close", "Close the enlarged figure", () => dialog.close());
  const tools = element("p", { className: "tools" }, zoom, close);
  const dialog = element("dialog", { ariaLabel: "Enlarged figure" }, tools, image);

  function toggleZoom() {
    zoom.textContent = dialog.classList.toggle("zoomed") ? "Whole figure" : "Zoom in";
  }

  image.onclick = () => (toggleZoom(), zoom.focus());
  dialog.onclose = () => dialog.remove();
  document.body.append(dialog);
  dialog.showModal();
}

function addFigureTools(figure) {
  const image = figure.querySelector("img");
  const { file, pdf } = figure.dataset;
  const download = (kind, type, base64) =>
    button(kind.toUpperCase(), `Download the figure as ${kind.toUpperCase()}`, () =>
      save(`${file}.${kind}`, [bytesOf(base64())], type));
  image.onclick = () => enlarge(image);
  figure.append(element(
    "p",
    { className: "tools" },
    button("Enlarge", "Enlarge the figure", image.onclick),
    download("png", "image/png", () => image.src.split(",")[1]),
    ...(pdf ? [download("pdf", "application/pdf", () => pdf)] : []),
  ));
}
