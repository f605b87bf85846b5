// Wiring the page: tables, figures, commands, the contents menu and printing.

for (const box of document.querySelectorAll(".table")) {
  const folded = box.closest("details:not([open])");
  if (folded) folded.addEventListener("toggle", () => enhance(box), { once: true });
  else enhance(box);
}

function enlarge(image) {
  const dialog = element("dialog", { ariaLabel: "Enlarged figure" }, image.cloneNode());
  dialog.prepend(button("Close", "Close the enlarged figure"));
  dialog.onclick = () => dialog.close();
  dialog.onclose = () => dialog.remove();
  document.body.append(dialog);
  dialog.showModal();
}

for (const figure of document.querySelectorAll("figure")) {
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

for (const block of document.querySelectorAll("pre.command")) {
  const copy = copyButton("Copy the command", () => ({ "text/plain": block.textContent }));
  block.after(element("p", { className: "tools" }, copy));
}

const contents = document.querySelector("nav");
contents.onclick = () => contents.hidePopover();

addEventListener("beforeprint", () => {
  // Paper cannot be clicked, so the code is unfolded for printing.
  const folded = [...document.querySelectorAll("details.printed:not([open])")];
  folded.forEach((details) => (details.open = true));
  addEventListener("afterprint", () => folded.forEach((d) => (d.open = false)), { once: true });
  for (const box of document.querySelectorAll(".table")) {
    if (box.closest("details:not([open])")) continue;
    enhance(box).showForPaper();
    layOutForPaper(box);
  }
});
