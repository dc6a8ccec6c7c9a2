//! The names that a CommonJS source exports, read without running it: an import is linked before anything runs.

use std::collections::BTreeSet;

use oxc_allocator::Allocator;
use oxc_ast::ast::*;
use oxc_ast_visit::{Visit, walk};
use oxc_parser::Parser;

#[derive(Default)]
pub(super) struct Exports {
    pub(super) names: BTreeSet<String>,
    /// The modules whose exports it passes on.
    pub(super) passed_on: Vec<String>,
}

/// A syntax error is left for the engine to report.
pub(super) fn scan(source: &str) -> Exports {
    let allocator = Allocator::default();
    let mut exports = Exports::default();
    exports.visit_program(&Parser::new(&allocator, source, SourceType::cjs()).parse().program);
    exports
}

fn is_exports(expression: &Expression<'_>) -> bool {
    expression.is_specific_id("exports") || expression.is_specific_member_access("module", "exports")
}

impl Exports {
    fn add_all_of(&mut self, value: &Expression<'_>) {
        match value {
            Expression::CallExpression(call) if call.callee.is_specific_id("require") => {
                if let Some(Argument::StringLiteral(name)) = call.arguments.first() {
                    self.passed_on.push(name.value.to_string());
                }
            }
            Expression::ObjectExpression(object) => {
                for property in &object.properties {
                    match property {
                        ObjectPropertyKind::ObjectProperty(it) => {
                            self.names.extend(it.key.static_name().map(String::from));
                        }
                        ObjectPropertyKind::SpreadProperty(it) => self.add_all_of(&it.argument),
                    }
                }
            }
            Expression::AssignmentExpression(inner) => self.add_all_of(&inner.right),
            _ => {}
        }
    }
}

impl<'a> Visit<'a> for Exports {
    fn visit_assignment_expression(&mut self, it: &AssignmentExpression<'a>) {
        if let Some(target) = it.left.as_member_expression() {
            if target.is_specific_member_access("module", "exports") {
                self.add_all_of(&it.right);
            } else if is_exports(target.object()) {
                self.names.extend(target.static_property_name().map(String::from));
            }
        }
        walk::walk_assignment_expression(self, it);
    }

    fn visit_call_expression(&mut self, it: &CallExpression<'a>) {
        let argument = |index: usize| it.arguments.get(index).and_then(Argument::as_expression);
        match (it.callee_name(), argument(0), argument(1)) {
            (Some("defineProperty"), Some(target), Some(Expression::StringLiteral(name)))
                if is_exports(target) =>
            {
                self.names.insert(name.value.to_string());
            }
            // What TypeScript's compiler makes of `export *`.
            (Some("__exportStar" | "__export"), Some(source), _) => self.add_all_of(source),
            _ => {}
        }
        walk::walk_call_expression(self, it);
    }
}
