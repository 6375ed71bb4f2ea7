// Building elements. Text only ever becomes a text node, so no name in a table can become markup.

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) {
      node.addEventListener(name.slice(2), value);
    } else if (value !== false && value != null) {
      node.setAttribute(name, value === true ? "" : value);
    }
  }
  return show(node, children);
}

/** Replaces a node's children. Arrays are flattened, and null and false are left out. */
export function show(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter((c) => c !== false && c != null));
  return node;
}

/** html("p.muted", { id: "x" }, "text"). The attributes may be left out. */
export function html(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes.filter(Boolean));
  return fill(node, rest[0]?.constructor === Object ? rest.shift() : {}, rest);
}

export function svg(tag, attributes, ...children) {
  return fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** As show, but the focus stays on whatever has the same data-key, so a redraw loses no place. */
export function redraw(node, ...children) {
  const key = node.contains(document.activeElement) && document.activeElement.dataset.key;
  show(node, children);
  if (key) {
    node.querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus({ preventScroll: true });
  }
}
