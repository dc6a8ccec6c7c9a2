// zod checks an order. `.ci/js-packages` installs it, and compares this output with Node's.
import { z } from "zod";

const stock = new Set(["tea", "milk"]);
const inStock = (name) => new Promise((resolve) => setTimeout(resolve, 1, stock.has(name)));

const Order = z.object({
  id: z.uuid(),
  email: z.email(),
  placed: z.coerce.date(),
  note: z.string().trim().max(10).default("none"),
  items: z.array(z.object({ name: z.string().refine(inStock, "not in stock"), count: z.int().positive() })).min(1),
  payment: z.discriminatedUnion("kind", [
    z.object({ kind: z.literal("cash") }),
    z.object({ kind: z.literal("card"), last4: z.string().regex(/^\d{4}$/).transform(Number) }),
  ]),
});

const order = {
  id: "7d444840-9dc0-41d2-b245-5ffdce74fad2",
  email: "ada@example.com",
  placed: "2024-05-01T12:00:00Z",
  items: [{ name: "tea", count: 2 }],
  payment: { kind: "card", last4: "0042" },
  unknown: "is dropped",
};
console.log(await Order.parseAsync(order));

const items = [{ name: "gin", count: 1 }, { name: "tea", count: 1.5 }];
const { error } = await Order.safeParseAsync({ ...order, email: "ada", items, payment: { kind: "gold" } });
console.log(error instanceof z.ZodError, error instanceof Error);
console.log(z.prettifyError(error));

// Without a promise in it, a schema is compiled with `new Function`.
const Tree = z.object({ size: z.bigint(), get children() { return z.array(Tree).optional(); } });
console.log(Tree.safeParse({ size: 1n, children: [{ size: 2 }] }).error.issues);
console.log(JSON.stringify(z.toJSONSchema(Order.pick({ note: true, items: true }))));
