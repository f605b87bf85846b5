// Each table's filters and order are kept in the browser's history, so that Back restores them.
// The browser's own way would refill the controls without applying them, and is turned off.

const remembered = { ...history.state?.tables };

function saveInHistory() {
  try {
    history.replaceState({ tables: remembered }, "");
  } catch {
    // A frame may forbid it. Back then shows every table unfiltered, with empty controls.
  }
}

function remember(name, state) {
  remembered[name] = state;
  saveInHistory();
}

// A link within the page, or Back from one, moves to an entry that has an older state or none.
addEventListener("hashchange", saveInHistory);
