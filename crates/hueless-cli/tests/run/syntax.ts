// Written without semicolons where their absence matters. Do not format.
function same(actual: unknown, expected: unknown): asserts actual is {} {
  if (JSON.stringify(actual) !== JSON.stringify(expected)) throw new Error(`${JSON.stringify(actual)} is not ${JSON.stringify(expected)}`)
}

declare const absent: number
declare global { interface Window { a: 1 } }
declare module "x" { export const y: 1 }
namespace Types.Inner { export type T = 1; export interface I {} }
import Nested = Types.Inner
import Alias = Nested.T
import Maths = globalThis.Math
import largest = Maths.max
[0].forEach(() => {})

function over(a: string): string
function over(a: number): number
function over(this: void, /* , */ a?: any, ...rest: any[]) { return a }
same(over<number>(1), 1)

let late!: number, count = 0
const bump = () => ++count
const kept = bump as () => number
(bump)()
same(count, 1)
late = count
type Between = 1
[1].forEach(bump)
same(count, 2)

const spread = <
  T,
>(value: T): [
  T,
] => [value]
same(spread(1), [1])
function maker() {
  return <
    T,
  >(value: T) => value
}
same(maker()(2), 2)
same((() => <object>{ a: 1 })(), { a: 1 })
same(2 * 3 as number + 1, 7)
same(({ a: [1] } satisfies object).a![0]!, 1)
;(late as any) = 5
late!++
same(late, 6)
same(await (async <T,>(v: T): Promise<T> => v)<string>("s"), "s")
try { throw 1 } catch (error: unknown) { same(error, 1) }

abstract class Base<T> {
  abstract size: number
  abstract grow(): void
  declare ghost: string
  [key: string]: unknown
  protected static readonly made: number = 1
  constructor(public readonly name: T) {}
}
class Box extends Base<string> implements Iterable<number>, Object {
  size = 1
  private ["computed"]?: number = 2
  get: number
  maybe?(): void
  sure!: string
  constructor(name: string, private depth = 3, protected note?: string) {
    super(name)
    this.size += depth
  }
  public override grow<U>(): void { this.size++ }
  public *[Symbol.iterator](): Iterator<number> { yield this.depth }
}
same(new Box("b"), { name: "b", depth: 3, size: 4, computed: 2 })
same([...new Box("b", 7)], [7])

enum Flag { None, Read = 1 << 0, Write = Read << 1, Next, Both = Flag.Read | Write, "odd name" = -1, default = "d" }
enum Flag { Merged = 9 }
const enum Small { A = 5, B }
same([Flag.None, Flag.Write, Flag.Next, Flag.Both, Flag["odd name"], Flag.default, Flag.Merged], [0, 2, 3, 3, -1, "d", 9])
same([Flag[2], Flag.d, Small.B], ["Write", undefined, 6])
{
  enum Flag { Inner }
  same(Flag, { 0: "Inner", Inner: 0 })
}
same(Flag[0], "None")
export enum Twice { A }
export enum Twice { B = A + 1 }
same([Twice.A, Twice.B], [0, 1])
same(largest(1, 2), 2)

console.log("checked")
