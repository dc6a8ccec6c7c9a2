// Each request waits for a second, on one thread, and two at once still take one second.
//
//     hueless run examples/js/server.mjs [PORT]
//     time curl --parallel --parallel-immediate http://127.0.0.1:3000/a http://127.0.0.1:3000/b
import { createServer } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";

let requests = 0;

const server = createServer(async (request, response) => {
  const number = ++requests;
  console.log(`request ${number} arrived`);
  await sleep(1000);
  response.setHeader("Content-Type", "text/plain");
  response.end(`request ${number} waited for a second\n`);
  console.log(`request ${number} answered`);
});

server.listen(Number(process.argv[2] ?? 3000), "127.0.0.1", () => {
  console.log(`listening on http://127.0.0.1:${server.address().port}/`);
});
