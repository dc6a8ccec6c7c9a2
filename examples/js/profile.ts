// A profile page: a user (100 ms), then orders (100 ms), beside recommendations (150 ms). It takes 200 ms.
//
//     hueless run examples/js/profile.ts
import { setTimeout as sleep } from "node:timers/promises";

interface Page {
  user: string;
  orders: string;
  recommended: string;
}

async function lookUp(what: string, millis: number): Promise<string> {
  await sleep(millis);
  return what;
}

async function profilePage(): Promise<Page> {
  const recommended = lookUp("recommendations", 150);
  const user = await lookUp("user", 100);
  const orders = await lookUp("orders", 100);
  return { user, orders, recommended: await recommended };
}

const start = performance.now();
const { user, orders, recommended } = await profilePage();
console.log(`${user}, ${orders} and ${recommended} in ${Math.round(performance.now() - start)} ms`);
