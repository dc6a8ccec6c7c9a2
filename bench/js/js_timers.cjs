const count = Number(process.argv[2]);
const start = performance.now();
let fired = 0;

for (let i = 0; i < count; i++) setTimeout(() => fired++, 1 + (i % 10));

process.on("exit", () => {
  const value = performance.now() - start;
  if (fired !== count) throw new Error(`${fired} of ${count} timers fired`);
  const peak = require("node:fs").readFileSync("/proc/self/status", "utf8").match(/VmHWM:\s+(\d+)/)[1];
  console.log(JSON.stringify({ workload: "js_timers", value, unit: "ms", rss_mib: peak / 1024 }));
});
