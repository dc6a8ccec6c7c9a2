//! Random programs whose output has only one order in Node.
//!
//! Next-ticks and promise jobs mix freely. Timers of one length fire in order, and so do immediates, but the
//! two kinds race. So a program is a series of *stages*, each with one kind of macrotask, nested to a known
//! depth. The next stage starts from a chain of that kind which is one deeper, and so runs last.

use std::fmt::Write;

const DEEPEST: u32 = 3;

#[derive(Clone, Copy)]
enum Macrotask {
    Timer(u32),
    Immediate,
}

/// What code at some place may do.
#[derive(Clone, Copy)]
struct Place {
    kind: Macrotask,
    /// How many more macrotasks may follow one another from here.
    macrotasks: u32,
    nesting: u32,
}

impl Place {
    fn inside(self) -> Self {
        Self { nesting: self.nesting.saturating_sub(1), ..self }
    }

    fn later(self, macrotasks: u32) -> Self {
        Self { macrotasks: self.macrotasks - macrotasks, ..self.inside() }
    }

    fn schedule(self, callback: &str) -> String {
        match self.kind {
            Macrotask::Timer(delay) => format!("setTimeout({callback}, {delay})"),
            Macrotask::Immediate => format!("setImmediate({callback})"),
        }
    }

    fn pause(self) -> String {
        format!("await new Promise((resolve) => {});\n", self.schedule("resolve"))
    }
}

pub struct Program {
    pub file: &'static str,
    pub source: String,
}

struct Generator {
    state: u64,
    labels: u32,
    /// Rejections may be left unhandled.
    is_careless: bool,
    /// Callbacks may throw, or call `process.exit`.
    may_end_early: bool,
}

pub fn generate(seed: u64) -> Program {
    let mut generator = Generator { state: seed, labels: 0, is_careless: false, may_end_early: false };
    let is_module = seed % 2 == 1;
    Program { file: if is_module { "main.mjs" } else { "main.cjs" }, source: generator.program(is_module) }
}

impl Generator {
    /// SplitMix64.
    fn below(&mut self, bound: u32) -> u32 {
        self.state = self.state.wrapping_add(0x9E37_79B9_7F4A_7C15);
        let mixed = (self.state ^ (self.state >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
        ((mixed ^ (mixed >> 31)) % u64::from(bound)) as u32
    }

    fn one_in(&mut self, count: u32) -> bool {
        self.below(count) == 0
    }

    fn label(&mut self) -> u32 {
        self.labels += 1;
        self.labels
    }

    fn program(&mut self, is_module: bool) -> String {
        let mut source =
            String::from("const log = (...values) => console.log(values.join(' '));\nconst handles = [];\n");
        source += if is_module { "import fs from 'node:fs';\n" } else { "const fs = require('fs');\n" };
        source += "process.on('exit', (code) => log('exit', code));\n";
        match self.below(4) {
            0 => self.is_careless = true,
            1 => {
                self.is_careless = true;
                source += "process.on('unhandledRejection', (error) => log('unhandled', error.message));\n";
                source += "process.on('rejectionHandled', () => log('handled late'));\n";
            }
            2 => self.may_end_early = true,
            _ => {}
        }
        if self.one_in(3) {
            let place = self.place();
            let _ = writeln!(source, "process.once('beforeExit', () => {{\n{}}});", self.block(place));
        }
        let stages = 1 + self.below(3);
        let place = self.place();
        source += &self.stage(place, stages);
        if is_module && self.one_in(2) {
            source += &self.awaits(place);
        }
        source
    }

    fn place(&mut self) -> Place {
        let kind = if self.one_in(2) { Macrotask::Immediate } else { Macrotask::Timer(self.below(3)) };
        Place { kind, macrotasks: DEEPEST, nesting: 4 }
    }

    fn stage(&mut self, place: Place, stages: u32) -> String {
        let mut source = self.block(place) + &self.block(place);
        if stages > 1 {
            let following = self.place();
            let mut next = self.stage(following, stages - 1);
            // The one place where the kinds do not race: after an I/O callback, immediates come first.
            if matches!(following.kind, Macrotask::Timer(_)) && self.one_in(2) {
                let leaf = self.callback(Place { macrotasks: 0, ..following });
                next = format!("fs.readFile(process.argv[1], () => {{\n{next}setImmediate({leaf});\n}});\n");
            }
            for _ in 0..=DEEPEST {
                next = place.schedule(&format!("() => {{\n{next}}}")) + ";\n";
            }
            source += &next;
        }
        source
    }

    fn block(&mut self, place: Place) -> String {
        let mut source = format!("log({});\n", self.label());
        for _ in 0..self.below(place.nesting + 1).min(3) {
            source += &self.statement(place);
        }
        source
    }

    fn callback(&mut self, place: Place) -> String {
        format!("() => {{\n{}}}", self.block(place.inside()))
    }

    /// A callback in which a throw is uncaught.
    fn bare_callback(&mut self, place: Place) -> String {
        let ending = match self.below(if self.may_end_early { 40 } else { 1 }) {
            1 => format!("throw new Error('{}');\n", self.label()),
            2 => format!("process.exit({});\n", self.below(5)),
            _ => String::new(),
        };
        format!("() => {{\n{}{ending}}}", self.block(place.inside()))
    }

    fn statement(&mut self, place: Place) -> String {
        let label = self.label();
        let statement = match self.below(14) {
            0 | 1 => format!("process.nextTick({})", self.bare_callback(place)),
            2 => format!("queueMicrotask({})", self.bare_callback(place)),
            3..=5 if place.macrotasks > 0 => {
                let scheduled =
                    place.schedule(&self.bare_callback(Place { nesting: place.nesting, ..place.later(1) }));
                if self.one_in(3) { format!("handles.push({scheduled})") } else { scheduled }
            }
            6 => match place.kind {
                Macrotask::Timer(_) => "handles.at(-1)?.refresh && clearTimeout(handles.pop())".into(),
                Macrotask::Immediate => "handles.at(-1)?.refresh || clearImmediate(handles.pop())".into(),
            },
            7 if place.macrotasks >= 2 => {
                let Macrotask::Timer(delay) = place.kind else { return String::new() };
                let body = self.block(place.later(2));
                format!(
                    "{{ let n = 0; const t = setInterval(() => {{\n{body}if (++n == 2) clearInterval(t); }}, {delay}); }}"
                )
            }
            8 => format!("(async () => {{\n{}}})()", self.awaits(place.inside())),
            9 if self.is_careless && self.one_in(3) => match self.below(3) {
                0 => format!("Promise.reject(new Error('{label}'))"),
                1 => format!("(async () => {{ await null; throw new Error('{label}'); }})()"),
                _ => {
                    let catch = format!("() => p.catch(() => log({label}))");
                    let is_late = place.macrotasks > 0 && self.one_in(2);
                    let then =
                        if is_late { place.schedule(&catch) } else { format!("process.nextTick({catch})") };
                    format!("{{ const p = Promise.reject(new Error('{label}')); {then}; }}")
                }
            },
            10 if self.one_in(6) => format!("process.exitCode = {}", self.below(4)),
            _ => {
                format!("{}.then((v) => log({label}, v), () => log({label}, 'caught'))", self.promise(place))
            }
        };
        statement + ";\n"
    }

    /// An expression for a promise, which may be rejected.
    fn promise(&mut self, place: Place) -> String {
        let (label, inner) = (self.label(), place.inside());
        match self.below(if place.nesting == 0 { 4 } else { 11 }) {
            0 => format!("Promise.resolve({label})"),
            1 => format!("Promise.reject(new Error('{label}'))"),
            2 => format!("new Promise((resolve) => process.nextTick(resolve, {label}))"),
            3 => format!("Promise.resolve({{ then(resolve) {{ log({label}); resolve({label}); }} }})"),
            4 => format!("Promise.resolve().then({})", self.callback(place)),
            5 => format!("{}.finally({})", self.promise(inner), self.callback(place)),
            6 => format!("{}.catch({})", self.promise(inner), self.callback(place)),
            7 => format!("{}.then(() => {})", self.promise(inner), self.promise(inner)),
            8 => format!(
                "(async () => {}{})()",
                if self.one_in(2) { "await " } else { "" },
                self.promise(inner)
            ),
            _ => {
                let combine = ["all", "race", "any", "allSettled"][self.below(4) as usize];
                format!("Promise.{combine}([{}, {}])", self.promise(inner), self.promise(inner))
            }
        }
    }

    /// The body of an async function.
    fn awaits(&mut self, mut place: Place) -> String {
        let mut source = String::new();
        for _ in 0..=self.below(3) {
            let label = self.label();
            source += &match self.below(5) {
                0 => "await null;\n".into(),
                1 | 2 if place.macrotasks > 0 => {
                    place.macrotasks -= 1;
                    place.pause()
                }
                3 => format!(
                    "for await (const v of (async function* () {{ yield 1; yield 2; }})()) log({label}, v);\n"
                ),
                _ => {
                    format!("try {{ await {}; }} catch {{ log({label}, 'caught'); }}\n", self.promise(place))
                }
            };
            source += &self.block(place.inside());
        }
        source
    }
}
