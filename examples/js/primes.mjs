// A server that stays responsive while it computes, because each count runs in a worker.
//
//     hueless run examples/js/primes.mjs [PORT]
//     curl http://127.0.0.1:3000/primes/3000000 &
//     curl http://127.0.0.1:3000/
import { createServer } from "node:http";
import { Worker, isMainThread, parentPort, workerData } from "node:worker_threads";

const MOST_COUNTS = 8;
let counts = 0;

function countPrimes(limit) {
  let found = 0;
  for (let number = 2; number < limit; number++) {
    let divisor = 2;
    while (divisor * divisor <= number && number % divisor !== 0) divisor++;
    if (divisor * divisor > number) found++;
  }
  return found;
}

function answer(request, response) {
  const limit = request.url.match(/^\/primes\/(\d{1,15})$/)?.[1];
  if (limit === undefined) return response.end(`counts under way: ${counts}\n`);
  if (counts === MOST_COUNTS) return response.writeHead(503).end("too many counts are under way\n");

  counts++;
  const worker = new Worker(import.meta.filename, { workerData: Number(limit) });
  worker.on("online", () => console.log(`counting below ${limit}`));
  worker.on("message", (found) => response.end(`${found}\n`));
  worker.on("error", (error) => response.writeHead(500).end(`${error}\n`));
  worker.on("exit", () => {
    counts--;
    if (!response.writableEnded) console.log(`gave up on ${limit}`);
  });
  // Nobody wants the answer once the client has gone.
  response.on("close", () => worker.terminate());
}

if (isMainThread) {
  const server = createServer(answer).listen(Number(process.argv[2] ?? 3000), "127.0.0.1", () => {
    console.log(`listening on http://127.0.0.1:${server.address().port}/`);
  });
} else {
  parentPort.postMessage(countPrimes(workerData));
}
