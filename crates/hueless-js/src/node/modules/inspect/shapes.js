// What each kind of object shows: its heading, its brackets and its items.

const { classOf, namedKeys, promiseState } = require('internal/inspect/engine');
const { describePrimitive, more } = require('internal/inspect/primitives');

const { propertyIsEnumerable } = Object.prototype;
const BOXES = { Number, String, Boolean, Symbol, BigInt };

/** The name of the nearest class that the object belongs to, or null if it has no prototype. */
function classNameOf(object) {
  for (let holder = object; holder !== null; holder = Object.getPrototypeOf(holder)) {
    const constructor = Object.getOwnPropertyDescriptor(holder, 'constructor')?.value;
    if (typeof constructor !== 'function' || constructor.name === '') continue;
    if (Object.prototype.isPrototypeOf.call(constructor.prototype ?? {}, object)) return String(constructor.name);
  }
  const prototype = Object.getPrototypeOf(object);
  if (prototype === null) return null;
  return `Object <${classNameOf(prototype) ?? '[Object: null prototype] {}'}>`;
}

class Shape {
  /** What stands before the opening bracket without being part of it, such as a date or a stack. */
  heading = '';
  open = '{';
  close = '}';
  isList = false;
  /** Given the object's level, makes the entries that come before its properties. */
  items = null;
  /** The whole text if there are no properties. Undefined if there are items. */
  alone = undefined;
  /** The text beyond the depth limit, where that is not the summary. */
  tooDeep = undefined;

  constructor(object, kind, { showHidden }) {
    this.kind = kind;
    this.className = classNameOf(object);
    const tag = object[Symbol.toStringTag];
    const isShownAsProperty = (showHidden ? Object.hasOwn(object, Symbol.toStringTag)
      : propertyIsEnumerable.call(object, Symbol.toStringTag));
    this.tag = typeof tag === 'string' && tag !== this.className && !isShownAsProperty ? tag : '';
    const isIndexed = kind === 'String' || kind.endsWith('Array');
    const keys = isIndexed ? namedKeys(object) : Reflect.ownKeys(object);
    this.keys = showHidden ? keys : keys.filter((key) => propertyIsEnumerable.call(object, key));
  }

  /** As in `Registry(2) [Map]`. */
  label(size = '', fallback = this.kind) {
    const name = this.className === null ? `[${fallback}${size}: null prototype]` : this.className + size;
    return this.tag && (this.className !== null || this.tag !== fallback) ? `${name} [${this.tag}]` : name;
  }

  get summary() {
    return this.className === null ? this.label() : `[${this.label()}]`;
  }

  braces(label, items) {
    this.open = label ? `${label} {` : '{';
    this.#fill(items);
  }

  list(label, items) {
    this.open = label ? `${label} [` : '[';
    this.close = ']';
    this.isList = true;
    this.#fill(items);
  }

  headed(heading, alone = heading) {
    this.heading = heading;
    this.alone = alone;
  }

  #fill(items) {
    if (items) this.items = items;
    else this.alone = this.open + this.close;
  }
}

function arrayItems(array, level, printer) {
  const items = [];
  let present;
  let next = 0;
  let index = 0;
  while (index < array.length && items.length < printer.options.maxArrayLength) {
    if (Object.hasOwn(array, index)) {
      items.push(printer.propertyValue(array, index++, level));
      continue;
    }
    // A hole can be billions long, so its end is looked up among the keys.
    present ??= Object.keys(array).filter((key) => /^\d+$/.test(key)).map(Number);
    while (present[next] < index) next++;
    const end = Math.min(present[next] ?? array.length, array.length);
    items.push(printer.style(`<${end - index} empty item${end - index === 1 ? '' : 's'}>`, 'undefined'));
    index = end;
  }
  if (index < array.length) items.push(more(array.length - index, 'item'));
  return items;
}

function firstItems(iterable, size, printer, describe) {
  const items = [];
  for (const item of iterable) {
    if (items.length >= printer.options.maxArrayLength) break;
    items.push(describe(item));
  }
  if (items.length < size) items.push(more(size - items.length, 'item'));
  return items;
}

function describeFunction(callable, { kind, className, tag }) {
  const source = Function.prototype.toString.call(callable);
  const name = Object.hasOwn(callable, 'name') ? String(callable.name) : '';
  if (/^class\b\s*[^\s(]/.test(source)) {
    const parent = Object.getPrototypeOf(callable);
    const base = parent === null ? '[null prototype]' : parent.name;
    return `[class ${name || '(anonymous)'}${tag && ` [${tag}]`}${base ? ` extends ${base}` : ''}]`;
  }
  const bare = className === null ? ' (null prototype)' : '';
  const subclass = className !== null && className !== kind ? ` ${className}` : '';
  return `[${kind}${bare}${name ? `: ${name}` : ' (anonymous)'}]${subclass}${tag && tag !== kind ? ` [${tag}]` : ''}`;
}

function describeBox(box, { kind, className, tag }, printer) {
  const subclass = className === kind ? '' : ` (${className ?? 'null prototype'})`;
  const primitive = BOXES[kind].prototype.valueOf.call(box);
  const text = describePrimitive(primitive, { ...printer, style: (plain) => plain });
  return `[${kind}${subclass}: ${text}]${tag && ` [${tag}]`}`;
}

/** `size` as the built-in class has it, whatever a subclass says. */
const sizeOf = (type, collection) => Reflect.get(type.prototype, 'size', collection);

function shapeOfBytes(shape, buffer, printer) {
  shape.keys.unshift('byteLength');
  shape.braces(shape.label(), () => {
    if (buffer.detached) return [printer.style('(detached)', 'special')];
    const shown = new Uint8Array(buffer, 0, Math.min(buffer.byteLength, printer.options.maxArrayLength));
    const parts = Array.from(shown, (byte) => byte.toString(16).padStart(2, '0'));
    if (shown.length < buffer.byteLength) parts.push(more(buffer.byteLength - shown.length, 'byte'));
    return [`${printer.style('[Uint8Contents]', 'special')}: <${parts.join(' ')}>`];
  });
}

function shapeOfUnreadable(shape, _, { style }) {
  const label = shape.kind.endsWith('Iterator') ? `[${shape.kind}]` : shape.label();
  shape.braces(label, () => [style('<items unknown>', 'special')]);
}

function shapeOfError(shape, error, printer) {
  require('internal/inspect/errors').shapeOfError(shape, error, printer);
}

const SHAPERS = {
  __proto__: null,
  Array(shape, array, printer) {
    const label = shape.className === 'Array' && !shape.tag ? '' : shape.label(`(${array.length})`);
    shape.list(label, array.length > 0 && ((level) => arrayItems(array, level, printer)));
  },
  Arguments(shape) {
    shape.braces('[Arguments]');
  },
  Set(shape, set, printer) {
    const size = sizeOf(Set, set);
    const items = (level) =>
      firstItems(Set.prototype.values.call(set), size, printer, (item) => printer.child(item, level));
    shape.braces(shape.label(`(${size})`), size > 0 && items);
  },
  Map(shape, map, printer) {
    const size = sizeOf(Map, map);
    const items = (level) =>
      firstItems(Map.prototype.entries.call(map), size, printer, ([key, value]) =>
        `${printer.child(key, level)} => ${printer.child(value, level)}`);
    shape.braces(shape.label(`(${size})`), size > 0 && items);
  },
  RegExp(shape, pattern, { style }) {
    const text = RegExp.prototype.toString.call(shape.className === null ? new RegExp(pattern) : pattern);
    const heading = shape.label() === 'RegExp' ? text : `${shape.label()} ${text}`;
    shape.headed(heading, style(heading, 'regexp'));
    shape.tooDeep = shape.alone;
  },
  Date(shape, date, { style }) {
    const time = Date.prototype.getTime.call(date);
    const text = Number.isNaN(time) ? 'Invalid Date' : new Date(time).toISOString();
    const heading = shape.label() === 'Date' ? text : `${shape.label()} ${text}`;
    shape.headed(heading, style(heading, 'date'));
  },
  Promise(shape, promise, printer) {
    shape.braces(shape.label(), (level) => {
      const [state, result] = promiseState(promise);
      const mark = printer.style(`<${state}>`, 'special');
      if (state === 'pending') return [mark];
      return [state === 'rejected' ? `${mark} ${printer.child(result, level)}` : printer.child(result, level)];
    });
  },
  DataView(shape) {
    shape.keys.unshift('byteLength', 'byteOffset', 'buffer');
    shape.braces(shape.label());
  },
  Error: shapeOfError,
  ArrayBuffer: shapeOfBytes,
  SharedArrayBuffer: shapeOfBytes,
  WeakMap: shapeOfUnreadable,
  WeakSet: shapeOfUnreadable,
  'Map Iterator': shapeOfUnreadable,
  'Set Iterator': shapeOfUnreadable,
};

function shapeOf(object, printer) {
  const kind = classOf(object);
  const shape = new Shape(object, kind, printer.options);
  if (kind in SHAPERS) {
    SHAPERS[kind](shape, object, printer);
  } else if (typeof object === 'function') {
    const heading = describeFunction(object, shape);
    shape.headed(heading, printer.style(heading, 'special'));
  } else if (kind.endsWith('Array')) {
    const items = () => firstItems(object, object.length, printer, (item) => describePrimitive(item, printer));
    shape.list(shape.label(`(${object.length})`), object.length > 0 && items);
  } else if (Object.hasOwn(BOXES, kind)) {
    const heading = describeBox(object, shape, printer);
    shape.headed(heading, printer.style(heading, kind.toLowerCase()));
  } else if (shape.className === null && shape.tag === 'Module') {
    shape.braces('[Module: null prototype]', () => []);
  } else if (object instanceof Error) {
    shapeOfError(shape, object, printer);
  } else {
    shape.braces(shape.className === 'Object' && !shape.tag ? '' : shape.label());
  }
  return shape;
}

module.exports = { shapeOf };
