// Usage: js_fetch.cjs REQUESTS PORT. The server on that port of 127.0.0.1 answers "Hello, world!", as js_http.cjs does.
const count = Number(process.argv[2]);
const url = `http://127.0.0.1:${process.argv[3]}/`;
const AT_ONCE = 64;

async function fetchAll(total) {
  let left = total;
  async function client() {
    while (left-- > 0) {
      const response = await fetch(url);
      const text = await response.text();
      if (!response.ok || text !== "Hello, world!") throw new Error(`the server answered ${response.status}: ${text}`);
    }
  }
  await Promise.all(Array.from({ length: AT_ONCE }, client));
}

async function main() {
  // This opens the connections, and lets Node's JIT warm up.
  await fetchAll(count / 4);
  const start = performance.now();
  await fetchAll(count);
  const value = count / ((performance.now() - start) / 1000);
  const peak = require("node:fs").readFileSync("/proc/self/status", "utf8").match(/VmHWM:\s+(\d+)/)[1];
  console.log(JSON.stringify({ workload: "js_fetch", value, unit: "req/s", rss_mib: peak / 1024 }));
}

main();
