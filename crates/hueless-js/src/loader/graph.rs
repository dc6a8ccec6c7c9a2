//! Which ES modules import which, so that `require` can refuse a cycle.
//!
//! QuickJS corrupts its state if it links a module that is in the middle of being evaluated, and does not tell
//! which those are. Each of them imports, at some remove, a module whose top level is running.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};

use crate::host;

#[derive(Default)]
struct Graph {
    numbers: HashMap<String, usize>,
    imports: HashMap<usize, Vec<usize>>,
    /// How many modules are being declared. Outside that, an import is a dynamic one, which is never linked.
    declaring: usize,
    /// The modules whose top levels wait for a `require` to return.
    suspended: Vec<Option<usize>>,
}

thread_local!(static GRAPH: RefCell<Graph> = RefCell::default());

pub(super) fn number_of(name: &str) -> usize {
    GRAPH.with_borrow_mut(|graph| {
        let next = graph.numbers.len();
        *graph.numbers.entry(name.into()).or_insert(next)
    })
}

pub(super) fn while_declaring<T>(declare: impl FnOnce() -> T) -> T {
    GRAPH.with_borrow_mut(|graph| graph.declaring += 1);
    let declared = declare();
    GRAPH.with_borrow_mut(|graph| graph.declaring -= 1);
    declared
}

pub(super) fn note_import(importer: &str, imported: &str) {
    if GRAPH.with_borrow(|graph| graph.declaring > 0) {
        let (importer, imported) = (number_of(importer), number_of(imported));
        GRAPH.with_borrow_mut(|graph| graph.imports.entry(importer).or_default().push(imported));
    }
}

/// Runs modules from within the one that is running.
pub(super) fn nested<T>(evaluate: impl FnOnce() -> T) -> T {
    let running = &host::current().running_module;
    GRAPH.with_borrow_mut(|graph| graph.suspended.push(running.take()));
    let evaluated = evaluate();
    running.set(GRAPH.with_borrow_mut(|graph| graph.suspended.pop().flatten()));
    evaluated
}

pub(super) fn leads_to_a_running_module(name: &str) -> bool {
    let (mut next, mut seen) = (vec![number_of(name)], HashSet::new());
    let running = host::current().running_module.get();
    GRAPH.with_borrow(|graph| {
        while let Some(module) = next.pop() {
            if running == Some(module) || graph.suspended.contains(&Some(module)) {
                return true;
            }
            if seen.insert(module) {
                next.extend(graph.imports.get(&module).into_iter().flatten());
            }
        }
        false
    })
}
