import { once } from 'node:events';
import { markAsUntransferable, receiveMessageOnPort } from 'node:worker_threads';

{
  const { port1, port2 } = new MessageChannel();
  for (const value of [1, undefined, { a: 2 }]) port1.postMessage(value);
  console.log(receiveMessageOnPort(port2), receiveMessageOnPort(port2), receiveMessageOnPort(port1), port2.hasRef());
  port1.postMessage('last');
  port1.close();
  port2.on('message', (value) => {
    console.log('on', value, port2.hasRef());
    Promise.resolve().then(() => console.log('a job between messages'));
  });
  await once(port2, 'close');
  port2.postMessage('to nobody');
}

{
  // Messages wait while there is no listener, and move with their port.
  const [outer, inner] = [new MessageChannel(), new MessageChannel()];
  for (const word of ['one', 'two', 'three']) inner.port1.postMessage(word);
  console.log(await once(inner.port2, 'message'));
  outer.port1.postMessage({ port: inner.port2 }, { transfer: [inner.port2] });
  const event = await new Promise((resolve) => (outer.port2.onmessage = resolve));
  console.log(event.type, event.ports[0] === event.data.port, event.data.port instanceof MessagePort);
  console.log(receiveMessageOnPort(event.data.port), await once(event.data.port, 'message'));
  outer.port2.onmessage = null;
  const refusals = [[inner.port1], [1, [inner.port2]], [1, [outer.port1]], [1, 2], []];
  for (const args of refusals) {
    try {
      outer.port1.postMessage(...args);
    } catch (error) {
      console.log(error.name, error.code);
    }
  }
  const kept = new ArrayBuffer(3);
  markAsUntransferable(kept);
  outer.port1.postMessage(kept, [kept]);
  console.log(kept.byteLength, receiveMessageOnPort(outer.port2).message.byteLength);
}

{
  // A port that always has a message does not keep a timer from firing.
  const { port1, port2 } = new MessageChannel();
  port2.on('message', () => port1.postMessage(0));
  port1.postMessage(0);
  await new Promise((resolve) => setTimeout(resolve, 1));
  port2.close();
  console.log('the timer fired');
}

for (const when of ['in the listener', 'in its job', 'before the first']) {
  // A close while messages are being delivered lets those that have come through.
  const { port1, port2 } = new MessageChannel();
  const seen = [];
  for (const value of [1, 2, 3]) port1.postMessage(value);
  port2.on('message', (value) => {
    seen.push(value);
    if (when === 'in its job') queueMicrotask(() => port2.close());
    else port2.close();
  });
  if (when === 'before the first') port2.close();
  await once(port2, 'close');
  console.log('closed', when, seen);
}

{
  // With no listener left for them, they do not hold the close back.
  const { port1, port2 } = new MessageChannel();
  for (const value of [1, 2]) port1.postMessage(value);
  port2.once('message', () => port2.close());
  await once(port2, 'close');
  console.log('closed with messages left');
}

const idle = new MessageChannel();
idle.port1.on('message', () => {});
idle.port1.unref();
