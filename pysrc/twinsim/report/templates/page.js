// Wiring the page: tables, figures, commands, the contents menu and printing.

// A folded table can be large, so it gets its controls only when it is opened.
for (const box of document.querySelectorAll(".table")) {
  const folded = box.closest("details:not([open])");
  if (folded) folded.addEventListener("toggle", () => InteractiveTable.of(box), { once: true });
  else InteractiveTable.of(box);
}

document.querySelectorAll("figure").forEach(addFigureTools);

for (const block of document.querySelectorAll("pre.command")) {
  const copy = copyButton("Copy the command", () => ({ "text/plain": block.textContent }));
  block.after(element("p", { className: "tools" }, copy));
}

const contents = document.querySelector("nav");
contents.onclick = () => contents.hidePopover();

addEventListener("beforeprint", () => {
  // Paper cannot be clicked, so the code is unfolded for printing.
  const folded = [...document.querySelectorAll("details.printed:not([open])")];
  const setOpen = (isOpen) => folded.forEach((details) => (details.open = isOpen));
  setOpen(true);
  addEventListener("afterprint", () => setOpen(false), { once: true });
  for (const box of document.querySelectorAll(".table")) {
    if (box.closest("details:not([open])")) continue;
    InteractiveTable.of(box).showForPaper();
    layOutForPaper(box);
  }
});
