// One end of a channel, which a `MessagePort` or a `Worker` owns.

const { ends, pack, refusal, transfersOf, unpack } = require('internal/workers/clone');
const native = require('internal/workers/native');

module.exports = class End {
  isOpen = true;
  #isStarted = false;
  /** It was closed in a listener, and still has messages to deliver. */
  #isDraining = false;
  #owner;

  /** `owner` has the functions `message`, `messageerror` and `close`. */
  constructor(handle, owner) {
    this.handle = handle;
    this.#owner = owner;
    native.watch(handle, () => this.deliverOne());
  }

  post(value, transferList) {
    const transfers = transfersOf(transferList);
    if (transfers.length > 0 && transfers.some((item) => ends.get(item) === this)) {
      throw refusal('A port cannot be sent through itself.');
    }
    pack(value, transfers, (message) => native.send(this.handle, message));
  }

  /** Until it is started, messages wait. */
  setStarted(isStarted) {
    this.#isStarted = isStarted;
    if (isStarted) native.lookAgain(this.handle);
  }

  /** Whether there may be more. */
  deliverOne() {
    const message = this.#isStarted ? native.receive(this.handle) : undefined;
    if (message === undefined) {
      if (this.#isDraining || native.isSpent(this.handle)) this.#release();
      return false;
    }
    let contents;
    try {
      contents = unpack(message);
    } catch (error) {
      this.#owner.messageerror(error);
      return true;
    }
    this.#owner.message(contents);
    return true;
  }

  /** The next message, without the wait for its event. */
  take() {
    const message = native.receive(this.handle);
    native.lookAgain(this.handle);
    return message && { message: unpack(message).data };
  }

  close() {
    if (!this.isOpen) return;
    this.isOpen = false;
    this.#isDraining = native.shut(this.handle);
    if (!this.#isDraining) this.#release();
  }

  #release() {
    this.isOpen = this.#isDraining = false;
    native.close(this.handle);
    this.#owner.close();
  }
};
