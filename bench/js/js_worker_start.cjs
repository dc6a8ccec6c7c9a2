// Starts N workers one after another, and keeps them: the median time to a first message, and the memory of each.
const { Worker, isMainThread, parentPort } = require("node:worker_threads");

const residentMiB = () => require("node:fs").readFileSync("/proc/self/status", "utf8").match(/VmRSS:\s+(\d+)/)[1] / 1024;

async function main(count) {
  const [workers, times, before] = [[], [], residentMiB()];
  while (workers.length < count) {
    const start = performance.now();
    const worker = new Worker(__filename);
    const reply = await new Promise((resolve) => worker.once("message", resolve));
    times.push(performance.now() - start);
    if (reply !== "ready") throw new Error(`a worker said ${reply}`);
    workers.push(worker);
  }
  const after = residentMiB();
  await Promise.all(workers.map((worker) => worker.terminate()));
  const value = times.sort((a, b) => a - b)[count >> 1];
  const memory = { mib_per_worker: (after - before) / count, rss_mib: after };
  console.log(JSON.stringify({ workload: "js_worker_start", value, unit: "ms", ...memory }));
}

if (isMainThread) main(Number(process.argv[2] ?? 20));
else parentPort.on("message", () => {}).postMessage("ready");
