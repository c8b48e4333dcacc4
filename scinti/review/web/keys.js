// The keyboard. A control with `data-shortcut` is clicked by that key, and the other keys have their actions.
const REPEATING = new Set(["ArrowLeft", "ArrowRight", "[", "]", "-", "+", ",", "."]); // Held down, any other acts once.
const WITH_CONTROL = { z: "u", y: "y", Z: "y" };

export function listenToKeys(actions, takesEnter) {
  addEventListener("keydown", (event) => {
    const { key, target } = event;
    if (target.matches("input:not([type=radio], [type=checkbox], [type=range]), select")) {
      if (key === "Escape" || (key === "Enter" && !target.form)) target.blur();
      return;
    }
    const native = target.matches("button, a, summary, input") && [" ", "Enter"].includes(key) && !takesEnter();
    if (native && event.repeat) event.preventDefault();
    if (native || (target.matches("[type=range]") && key.startsWith("Arrow"))) return;
    const name = event.ctrlKey || event.metaKey ? WITH_CONTROL[key] : !event.altKey && key;
    const controls = [...document.querySelectorAll("[data-shortcut]")];
    const control = controls.find((each) => each.dataset.shortcut === name && each.checkVisibility());
    const inList = document.getElementById("study").hidden;
    const action = control ? () => control.click() : inList === (name === "/") && actions[name];
    if (!action) return;
    event.preventDefault();
    if (!event.repeat || REPEATING.has(name)) action();
  });
}
