// Text reaches the page only through here, and so stays text.

export const element = (id) => document.getElementById(id);

export function write(target, text, level = "") {
  if (target.textContent !== text) target.textContent = text;
  if (target.dataset.level !== level) target.dataset.level = level;
}

export function span(text, level) {
  const made = document.createElement("span");
  write(made, text, level);
  return made;
}
