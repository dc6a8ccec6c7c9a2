// `TransformStream`, and the two that convert text.

const { attempt, hooksOf } = require('internal/streams/queue');
const { ReadableStream, flowOf } = require('internal/streams/readable');
const { WritableStream, drainOf } = require('internal/streams/writable');
const { optionsOf, present } = require('internal/web');

const errors = () => require('internal/errors');

class TransformStream {
  #readable;
  #writable;

  constructor(given = undefined, writableStrategy = undefined, readableStrategy = undefined) {
    const transformer = optionsOf(given, 'transformer');
    for (const name of ['readableType', 'writableType']) {
      if (transformer[name] === undefined) continue;
      throw errors().coded(RangeError, 'ERR_INVALID_ARG_VALUE', `The property 'transformer.${name}' is invalid`);
    }
    const [start, custom, flush, cancel] = hooksOf(transformer, 'transformer', ['start', 'transform', 'flush', 'cancel']);
    const transform = transformer.transform ? custom : (chunk) => controller.enqueue(chunk);
    const started = Promise.withResolvers();
    /** What a write waits for while the readable side wants nothing. */
    let hold = Promise.withResolvers();
    /** Either side may end the stream, and only the first calls a hook. */
    let ending;

    const letWrite = () => {
      hold?.resolve();
      hold = null;
    };
    const stopWriting = (error) => {
      drain.fail(error);
      letWrite();
    };
    const fail = (error) => {
      flow.fail(error);
      stopWriting(error);
    };
    const run = (hook, ...values) => attempt(hook, ...values).catch((error) => {
      fail(error);
      throw error;
    });
    const controller = {
      get desiredSize() { return flow.room; },
      enqueue(chunk) {
        flow.enqueue(chunk);
        if (!flow.wantsMore) hold ??= Promise.withResolvers();
      },
      error: fail,
      terminate() {
        if (flow.isOpen) flow.close();
        stopWriting(errors().invalidState('TransformStream has been terminated'));
      },
    };

    this.#writable = new WritableStream({
      start: () => started.promise,
      async write(chunk) {
        if (hold) await hold.promise;
        if (drain.state === 'erroring') throw drain.error;
        await run(transform, chunk, controller);
      },
      close: () => (ending ??= run(flush, controller).then(() => {
        if (flow.state === 'errored') throw flow.error;
        if (flow.isOpen) flow.close();
      })),
      abort: (reason) => (ending ??= run(cancel, reason).then(() => flow.fail(reason))),
    }, writableStrategy);
    const { highWaterMark = 0, size } = optionsOf(readableStrategy, 'readableStrategy');
    this.#readable = new ReadableStream({
      start: () => started.promise,
      pull: letWrite,
      cancel: (reason) => (ending ??= run(cancel, reason).then(() => stopWriting(reason))),
    }, { highWaterMark, size });
    const [flow, drain] = [flowOf(this.#readable), drainOf(this.#writable)];
    started.resolve(start(controller));
  }

  get readable() { return this.#readable; }
  get writable() { return this.#writable; }
}

class TextDecoderStream extends TransformStream {
  #decoder;

  constructor(label = undefined, options = undefined) {
    const decoder = new (require('internal/text').TextDecoder)(label, options);
    const pass = (text, controller) => text && controller.enqueue(text);
    super({
      transform: (chunk, controller) => pass(decoder.decode(chunk, { stream: true }), controller),
      flush: (controller) => pass(decoder.decode(), controller),
    });
    this.#decoder = decoder;
  }

  get encoding() { return this.#decoder.encoding; }
  get fatal() { return this.#decoder.fatal; }
  get ignoreBOM() { return this.#decoder.ignoreBOM; }
}

class TextEncoderStream extends TransformStream {
  constructor() {
    const pass = (text, controller) => text && controller.enqueue(require('internal/text').encode(text));
    /** The first half of a surrogate pair, whose second may start the next chunk. */
    let held = '';
    super({
      transform(chunk, controller) {
        const text = `${held}${chunk}`;
        held = /[\ud800-\udbff]/.test(text.slice(-1)) ? text.slice(-1) : '';
        pass(text.slice(0, text.length - held.length), controller);
      },
      flush: (controller) => pass(held, controller),
    });
  }

  get encoding() { return 'utf-8'; }
}

for (const Class of [TransformStream, TextDecoderStream, TextEncoderStream]) present(Class, ['readable', 'writable']);

module.exports = { TextDecoderStream, TextEncoderStream, TransformStream };
