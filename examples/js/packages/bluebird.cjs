// bluebird's promises on our loop. `.ci/js-packages` installs it, and compares this output with Node's.
const fs = require("node:fs");
const Bluebird = require("bluebird");

Bluebird.config({ cancellation: true });

async function main() {
  // It schedules its jobs as immediates, so they come after the engine's own.
  const order = [];
  await Promise.all([
    Bluebird.resolve().then(() => order.push("bluebird")),
    Promise.resolve().then(() => order.push("native")),
  ]);
  console.log(order);

  let [running, most] = [0, 0];
  const square = (number) => {
    most = Math.max(most, ++running);
    return Bluebird.delay(1, number * number).finally(() => running--);
  };
  console.log(await Bluebird.map([1, 2, 3, 4, 5], square, { concurrency: 2 }), most);
  const any = Bluebird.any([Bluebird.reject(new Error()), 7]);
  console.log(await Bluebird.props({ any, sum: Bluebird.reduce([1, 2, 3], (a, b) => a + b) }));

  const files = Bluebird.promisifyAll({ readFile: fs.readFile });
  console.log((await files.readFileAsync(__filename, "utf8")).length > 0);
  console.log(await files.readFileAsync("no such file").catch({ code: "ENOENT" }, (error) => error.isOperational));

  const never = new Bluebird((_resolve, _reject, onCancel) => onCancel(() => console.log("cancelled")));
  console.log(await never.timeout(1).catch(Bluebird.TimeoutError, (error) => error.message));

  const connection = Bluebird.resolve("connection").disposer((name) => console.log("closed", name));
  const query = Bluebird.coroutine(function* (name) {
    return `${yield square(3)} from ${name}`;
  });
  console.log(await Bluebird.using(connection, query));

  process.once("unhandledRejection", (error) => console.log("unhandled", error.message));
  Bluebird.reject(new Error("lost"));
}

main();
