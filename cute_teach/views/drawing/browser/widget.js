// The page around each canvas: title, tools, readout, legend, notes, listings, and errors.

class Figure {
  constructor(parent) {
    this.root = element("figure", "ct-figure", parent);
    this.title = element("figcaption", "ct-title", this.root);
    this.drawing = element("div", "ct-drawing", this.root);
    const canvas = element("canvas", "ct-canvas", this.drawing);
    const bar = element("div", "ct-bar", this.drawing);
    const readout = element("div", "ct-readout", bar);
    readout.setAttribute("aria-live", "polite");
    this.board = new Board(canvas, readout, element("div", "ct-tip", this.drawing));
    this.groups = element("span", "ct-tools", bar);
    const zooms = element("span", "ct-tools", bar);
    for (const [sign, name, factor] of [
      ["+", "Zoom in", 2],
      ["−", "Zoom out", 0.5],
      ["fit", "Fit", 0],
    ]) {
      const button = element("button", "", zooms, sign);
      button.title = `${name} (Ctrl and the wheel zoom too; drag to move)`;
      button.setAttribute("aria-label", name);
      button.onclick = () => this.board.zoomAll(factor);
    }
    this.legend = element("div", "ct-legend", this.root);
    this.notes = element("div", "ct-notes", this.root);
    this.problem = element("pre", "ct-problem", this.root);
    this.listings = element("div", "ct-listings", this.root);
    this.sizes = new ResizeObserver(() => this.refresh());
    this.sizes.observe(this.root);
  }

  show(scene) {
    this.title.textContent = scene.title;
    this.drawing.hidden = !scene.panels.length;
    this.board.show(scene);
    this.showGroups();
    this.showLegend(scene.legend);
    this.notes.replaceChildren(...scene.notes.map((note) => element("div", "", null, note)));
    this.problem.textContent = scene.problem;
    this.listings.replaceChildren();
    const isLong = ({ text }) => text.split("\n").some((line) => line.length > 56);
    this.listings.classList.toggle("ct-stacked", scene.listings.some(isLong));
    for (const listing of scene.listings) this.showListing(listing);
  }

  // The size or the theme has changed.
  refresh() {
    this.board.repaint();
    this.showLegend(this.board.scene.legend);
  }

  showLegend(keys) {
    const theme = this.board.theme();
    const wanted = JSON.stringify([keys, theme.dark]);
    if (this.shownKeys === wanted) return;
    this.shownKeys = wanted;
    this.legend.replaceChildren();
    for (const key of keys) {
      const entry = element("span", "", this.legend);
      paintSwatch(element("canvas", "", entry), key, theme);
      element("span", "", entry, key.meaning);
    }
  }

  showGroups() {
    this.groups.replaceChildren();
    if (this.board.groups.length < 2) return;
    element("span", "", this.groups, "light a");
    for (const group of this.board.groups) {
      const button = element("button", "", this.groups, group);
      button.setAttribute("aria-pressed", group === this.board.group);
      button.onclick = () => {
        this.board.select({ group });
        for (const other of this.groups.querySelectorAll("button")) {
          other.setAttribute("aria-pressed", other === button);
        }
      };
    }
  }

  showListing({ title, text, lit, first_line, preamble, is_excerpt }) {
    const box = element("div", "ct-listing", this.listings);
    box.classList.toggle("ct-excerpt", is_excerpt);
    const head = title && element("div", "ct-listing-head", box);
    const lines = element("pre", "", box);
    if (preamble) element("span", "ct-preamble", lines, preamble);
    text.split("\n").forEach((line, i) => {
      const shown = element("div", lit.includes(i) ? "ct-lit" : "", lines, line || "\n");
      if (first_line !== null) shown.dataset.line = first_line + i;
      if (/\S {3,}\S/.test(line)) shown.style.whiteSpace = "pre"; // a table's row scrolls instead
    });
    if (head) element("span", "ct-listing-title", head, title);
    if (head && !is_excerpt) {
      const button = element("button", "", element("span", "ct-tools", head), "Copy");
      button.setAttribute("aria-label", `Copy the ${title}`);
      button.onclick = () => {
        const copied = copyText([preamble, text].filter(Boolean).join("\n") + "\n", lines);
        button.textContent = copied ? "Copied" : "Press Ctrl+C";
        setTimeout(() => (button.textContent = "Copy"), 1500);
      };
    }
    const first = lines.querySelector(".ct-lit");
    if (!first) return;
    const scroll = () =>
      (lines.scrollTop = first.offsetTop - Math.max(0, lines.clientHeight - first.offsetHeight) / 2);
    scroll();
    requestAnimationFrame(scroll); // a new view is not yet on the page
  }

  remove() {
    this.sizes.disconnect();
    this.root.remove();
  }
}

// navigator.clipboard is missing on a classroom's server that has no HTTPS, and this isn't.
function copyText(text, shownIn) {
  const fill = (event) => {
    event.clipboardData.setData("text/plain", text);
    event.preventDefault();
    event.stopPropagation();
  };
  getSelection().selectAllChildren(shownIn);
  addEventListener("copy", fill, true);
  const copied = document.execCommand("copy");
  removeEventListener("copy", fill, true);
  if (copied) getSelection().removeAllRanges();
  return copied;
}

// JupyterLab would take arrows and letters as commands. Ctrl+S and Shift+Enter stay its own.
function keepKeysInViews(event) {
  const isLabs = event.ctrlKey || event.metaKey || (event.shiftKey && event.key === "Enter");
  if (event.target.closest?.(".ct-view, .ct-controls, .ct-control"))
    event.target.toggleAttribute("data-lm-suppress-shortcuts", !isLabs);
}

function render({ model, el }) {
  const root = element("div", "ct-view", el);
  const error = element("pre", "ct-error", root);
  error.setAttribute("role", "alert");
  const figures = [];
  const showScenes = () => {
    const scenes = unpack(model.get("scenes"));
    while (figures.length > scenes.length) figures.pop().remove();
    scenes.forEach((scene, i) => (figures[i] ??= new Figure(root)).show(scene));
    root.dispatchEvent(new CustomEvent("ct-painted", { bubbles: true }));
  };
  const showError = () => {
    error.textContent = model.get("error");
    root.classList.toggle("ct-stale", Boolean(error.textContent));
  };
  model.on("change:scenes", showScenes);
  model.on("change:error", showError);
  showScenes();
  showError();
  const themes = new MutationObserver(() => figures.forEach((figure) => figure.refresh()));
  themes.observe(document.body, {
    attributeFilter: ["data-jp-theme-name", "data-vscode-theme-kind"],
  });
  const onKey = (event) => keepKeysInViews(event); // each view adds and removes its own
  addEventListener("keydown", onKey, true);
  return () => {
    removeEventListener("keydown", onKey, true);
    themes.disconnect();
    figures.forEach((figure) => figure.remove());
  };
}

export default { render };
