// Turns any value into the text that Node's `util.inspect` gives for it.

const { proxyTarget } = require('internal/inspect/engine');
const { describePrimitive, describeKey } = require('internal/inspect/primitives');
const { shapeOf } = require('internal/inspect/shapes');
const { arrange } = require('internal/inspect/layout');

const CUSTOM = Symbol.for('nodejs.util.inspect.custom');

const DEFAULTS = {
  showHidden: false,
  depth: 2,
  colors: false,
  customInspect: true,
  maxArrayLength: 100,
  maxStringLength: 10000,
  breakLength: 80,
  compact: 3,
  sorted: false,
  getters: false,
};

const YELLOW = [33, 39];
const GREEN = [32, 39];
const STYLES = {
  number: YELLOW,
  bigint: YELLOW,
  boolean: YELLOW,
  string: GREEN,
  symbol: GREEN,
  undefined: [90, 39],
  null: [1, 22],
  special: [36, 39],
  date: [35, 39],
  regexp: [31, 39],
};

const plain = (text) => text;

function coloured(text, style) {
  const codes = STYLES[style];
  return codes ? `\x1b[${codes[0]}m${text}\x1b[${codes[1]}m` : text;
}

/** One walk over a value. */
class Printer {
  /** The objects from the root down to the one being printed. */
  ancestors = [];
  /** The number of each object that something inside it points back to. */
  references = null;
  indent = 0;
  /** The level of the object that was opened last, which tells how deeply a finished one nests. */
  lastOpened = 0;

  constructor(given) {
    const options = { ...DEFAULTS };
    for (const key in given) if (given[key] !== undefined && key !== 'stylize') options[key] = given[key];
    for (const name of ['numericSeparator', 'showProxy']) if (options[name]) throw require('internal/errors').unsupported(name);
    options.depth ??= Infinity;
    options.maxArrayLength ??= Infinity;
    options.maxStringLength ??= Infinity;
    this.options = options;
    this.style = options.colors ? coloured : plain;
  }

  print(value, level) {
    if (value === null || (typeof value !== 'object' && typeof value !== 'function')) {
      return describePrimitive(value, this);
    }
    // Looking through a proxy keeps its traps from running.
    let object = value;
    for (let target; (target = proxyTarget(object)) !== undefined; object = target) {
      if (target === null) return this.style('<Revoked Proxy>', 'special');
    }
    const custom = this.#printCustom(object, value, level);
    if (custom !== undefined) return custom;
    if (!this.ancestors.includes(object)) return this.#printObject(object, level);

    this.references ??= new Map();
    if (!this.references.has(object)) this.references.set(object, this.references.size + 1);
    return this.style(`[Circular *${this.references.get(object)}]`, 'special');
  }

  /** Prints a value that sits inside an object of the given level. */
  child(value, level) {
    this.indent += 2;
    const text = this.print(value, level + 1);
    this.indent -= 2;
    return text;
  }

  /** The value of a property, whose getter is called only on request. */
  propertyValue(object, key, level, descriptor = Object.getOwnPropertyDescriptor(object, key)) {
    const { get, set, value } = descriptor ?? { value: object[key] };
    if (!get) return set ? this.style('[Setter]', 'special') : this.child(value, level);
    const label = set ? 'Getter/Setter' : 'Getter';
    const { getters } = this.options;
    if (!getters || getters === (set ? 'get' : 'set')) return this.style(`[${label}]`, 'special');
    try {
      const got = Reflect.apply(get, object, []);
      const text = this.child(got, level);
      return typeof got === 'object' && got !== null ? `[${label}] ${text}` : `[${label}: ${text}]`;
    } catch (error) {
      return `[${label}: <Inspection threw (${error?.message})>]`;
    }
  }

  #property(object, key, level) {
    const descriptor = Object.getOwnPropertyDescriptor(object, key);
    const name = describeKey(key, descriptor?.enumerable ?? true, this.style);
    return `${name}: ${this.propertyValue(object, key, level, descriptor)}`;
  }

  #printCustom(object, receiver, level) {
    if (!this.options.customInspect) return undefined;
    const method = object[CUSTOM];
    if (typeof method !== 'function' || method === inspect) return undefined;
    // A class's method is meant for its instances, not for the prototype that holds it.
    if (object.constructor?.prototype === object) return undefined;
    const options = { ...this.options, stylize: this.style };
    const result = Reflect.apply(method, receiver, [options.depth - level, options, inspect]);
    if (result === receiver) return undefined;
    if (typeof result !== 'string') return this.print(result, level);
    return result.replaceAll('\n', `\n${' '.repeat(this.indent)}`);
  }

  #printObject(object, level) {
    const shape = shapeOf(object, this);
    if (shape.keys.length === 0 && shape.alone !== undefined) return shape.alone;
    if (level > this.options.depth) return shape.tooDeep ?? this.style(shape.summary, 'special');

    const { indent } = this;
    this.ancestors.push(object);
    this.lastOpened = level;
    let entries;
    try {
      entries = shape.items ? shape.items(level) : [];
      const properties = shape.keys.map((key) => this.#property(object, key, level));
      entries = entries.concat(properties);
      if (this.options.sorted) {
        const order = typeof this.options.sorted === 'function' ? this.options.sorted : undefined;
        entries.push(...entries.splice(shape.isList ? entries.length - properties.length : 0).sort(order));
      }
    } catch (error) {
      if (!(error instanceof RangeError && error.message.includes('call stack'))) throw error;
      return `[${shape.className}: Inspection interrupted prematurely. Maximum call stack size exceeded.]`;
    } finally {
      this.ancestors.pop();
      this.indent = indent;
    }
    const number = this.references?.get(object);
    if (number !== undefined) {
      const mark = this.style(`<ref *${number}>`, 'special');
      shape.heading = shape.heading ? `${mark} ${shape.heading}` : mark;
    }
    return arrange(entries, shape, object, level, this);
  }
}

/** Also takes the older form, `inspect(value, showHidden, depth, colors)`. */
function inspect(value, options, depth, colors) {
  const isOlderForm = typeof options === 'boolean' || options === null;
  return new Printer(isOlderForm ? { showHidden: options, depth, colors } : options).print(value, 0);
}
inspect.custom = CUSTOM;
Object.defineProperty(inspect, 'defaultOptions', {
  get: () => DEFAULTS,
  set(options) {
    require('internal/errors').checkType(options, 'options', 'object');
    Object.assign(DEFAULTS, options);
  },
});

module.exports = { inspect };
