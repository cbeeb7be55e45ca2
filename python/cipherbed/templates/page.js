// The filters. They announce each change with a "filtered" event, which charts.js follows.
"use strict";
(() => {
  const form = document.getElementById("filters");
  const query = document.getElementById("op-filter");
  const boxes = [...form.querySelectorAll("[type=checkbox]")];
  const ops = [...document.getElementById("ops").options].map((op) => op.value.toLowerCase());

  // A term is an operation's name or any part of one, and * stands for anything.
  function matches(op, term) {
    if (ops.includes(term)) return op === term;
    let from = 0;
    return term.split("*").every((part) => {
      const at = op.indexOf(part, from);
      from = at + part.length;
      return at >= 0;
    });
  }

  function apply() {
    const terms = query.value.toLowerCase().split(",").map((term) => term.trim()).filter(Boolean);
    const wanted = ops.map((op) => !terms.length || terms.some((term) => matches(op, term)));
    const off = new Set(boxes.filter((box) => !box.checked).map((box) => box.value));
    for (const element of document.querySelectorAll("[data-ops], [data-backend]")) {
      const { ops: own, backend, winner } = element.dataset;
      const opWanted = !own || own.trim().split(" ").some((index) => wanted[index]);
      element.hidden = !opWanted || off.has(backend);
      // Hiding a backend does not change who won.
      element.classList.toggle("faded", off.has(winner));
    }
    document.getElementById("filter-status").value =
      terms.length ? `${wanted.filter(Boolean).length} of ${ops.length} operations` : "";
    document.dispatchEvent(new CustomEvent("filtered", { detail: off }));
  }

  form.addEventListener("input", apply);
  form.addEventListener("submit", (event) => event.preventDefault());
  document.getElementById("no-backends").addEventListener("click", () => {
    for (const box of boxes) box.checked = false;
    apply();
  });
  document.getElementById("reset-filters").addEventListener("click", () => {
    form.reset();
    apply();
  });
  form.hidden = !ops.length;
})();
