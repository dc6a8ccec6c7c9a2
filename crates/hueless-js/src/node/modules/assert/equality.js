// Deep equality, strict and loose.

const { classOf, namedKeys } = require('internal/inspect/engine');

const { propertyIsEnumerable, toString } = Object.prototype;
const BOXES = { __proto__: null, Number, String, Boolean, Symbol, BigInt };

const isObject = (value) => typeof value === 'object' && value !== null;
const isLooselyEqual = (left, right) => left == right || (left !== left && right !== right);

const bytesOf = (data) =>
  ArrayBuffer.isView(data) ? new Uint8Array(data.buffer, data.byteOffset, data.byteLength) : new Uint8Array(data);

class Comparison {
  /** For each object that is being compared, those that it is being compared with. */
  #underWay = new Map();

  constructor(isStrict) {
    this.isStrict = isStrict;
    this.isSame = isStrict ? Object.is : isLooselyEqual;
  }

  equal(left, right) {
    if (!isObject(left) || !isObject(right)) return !isObject(left) && !isObject(right) && this.isSame(left, right);
    if (left === right) return true;
    if (this.isStrict && Object.getPrototypeOf(left) !== Object.getPrototypeOf(right)) return false;
    if (toString.call(left) !== toString.call(right)) return false;

    // A pair that is met again inside itself differs only if something else in it does.
    const partners = this.#underWay.get(left) ?? new Set();
    if (partners.has(right)) return true;
    this.#underWay.set(left, partners.add(right));
    const isEqual = this.#equalContents(left, right) && this.#equalProperties(left, right);
    partners.delete(right);
    return isEqual;
  }

  #keysOf(object) {
    // The elements of a typed array have been compared already.
    const keys = ArrayBuffer.isView(object) ? namedKeys(object) : Reflect.ownKeys(object);
    return keys.filter((key) => (this.isStrict || typeof key === 'string') && propertyIsEnumerable.call(object, key));
  }

  #equalProperties(left, right) {
    const keys = this.#keysOf(left);
    if (keys.length !== this.#keysOf(right).length) return false;
    for (const key of keys) {
      if (!propertyIsEnumerable.call(right, key) || !this.equal(left[key], right[key])) return false;
    }
    return true;
  }

  /** Compares what is not held in enumerable properties. */
  #equalContents(left, right) {
    if (Array.isArray(left) || Array.isArray(right)) {
      return Array.isArray(left) && Array.isArray(right) && left.length === right.length;
    }
    if (left instanceof Error || right instanceof Error) {
      return ['name', 'message', 'cause', 'errors'].every((key) => this.equal(left[key], right[key]));
    }
    const kind = classOf(left);
    if (kind !== classOf(right)) return kind === 'Proxy' || classOf(right) === 'Proxy';
    if (kind in BOXES) return Object.is(...[left, right].map((box) => BOXES[kind].prototype.valueOf.call(box)));
    // As numbers, but not as bytes, 0 is -0.
    if (kind.startsWith('Float') && !this.isStrict) return left.length === right.length && left.every((x, i) => x === right[i]);
    if (ArrayBuffer.isView(left) || kind.endsWith('ArrayBuffer')) {
      return require('buffer').Buffer.compare(bytesOf(left), bytesOf(right)) === 0;
    }
    switch (kind) {
      case 'Date':
        return left.getTime() === right.getTime();
      case 'RegExp':
        return left.source === right.source && left.flags === right.flags && left.lastIndex === right.lastIndex;
      case 'Set':
        return left.size === right.size && this.#equalEntries(new Map(left.entries()), new Map(right.entries()));
      case 'Map':
        return left.size === right.size && this.#equalEntries(left, right);
      default:
        return true;
    }
  }

  /** Pairs entries off by their keys where it can, and by search where keys are equal but not the same. */
  #equalEntries(left, right) {
    const unpaired = new Map(right);
    const rest = [];
    for (const [key, value] of left) {
      if (unpaired.has(key) && this.equal(value, unpaired.get(key))) unpaired.delete(key);
      else if (this.isStrict && !isObject(key)) return false;
      else rest.push([key, value]);
    }
    return rest.every(([key, value]) => {
      for (const [otherKey, otherValue] of unpaired) {
        if (this.equal(key, otherKey) && (key === value && otherKey === otherValue || this.equal(value, otherValue))) {
          return unpaired.delete(otherKey);
        }
      }
      return false;
    });
  }
}

const isDeepEqual = (left, right, isStrict) => new Comparison(isStrict).equal(left, right);

module.exports = { isDeepEqual, isLooselyEqual };
