// Making elements. A string always becomes a text node, so no text can turn into markup.

const byId = (id) => document.getElementById(id);

// Flattens nested lists of children, and drops those that a condition left out.
const present = (children) => children.flat(Infinity).filter(Boolean);

function fill(parent, ...children) {
  parent.replaceChildren();
  for (const child of present(children)) parent.append(child);
  return parent;
}

// element("p.note", "Some ", element("b", "text"))
function element(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag);
  node.classList.add(...classes);
  return fill(node, children);
}

function withAttributes(node, attributes) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  return node;
}

const shape = (tag, attributes) =>
  withAttributes(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes);

function button(selector, label, onClick) {
  const node = withAttributes(element(`button.${selector}`, label), { type: "button" });
  node.addEventListener("click", onClick);
  return node;
}

// Fills `parent` anew only if `inputs` differ from last time. While a search runs, that keeps the
// reader's selection and focus in whatever has not changed.
const lastInputs = new WeakMap();

function refill(parent, inputs, makeChildren) {
  const key = JSON.stringify(inputs);
  if (lastInputs.get(parent) === key) return;
  lastInputs.set(parent, key);
  fill(parent, makeChildren());
}

const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
