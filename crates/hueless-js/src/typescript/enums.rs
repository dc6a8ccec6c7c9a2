//! An enum becomes a function that fills an object, each member on the line where it was written.

use std::collections::HashSet;

use oxc_ast::ast::{Declaration, Statement, TSEnumDeclaration};
use oxc_ast_visit::Visit;
use oxc_span::GetSpan;

use super::strip::{Stripper, declaration_of};

impl<'a> Stripper<'a> {
    /// A second enum of one name in one block adds to the first, and neither declares nor exports it again.
    pub(super) fn find_continued_enums(&mut self, block: &[Statement<'a>]) {
        let mut names = HashSet::new();
        for statement in block {
            if let Some(Declaration::TSEnumDeclaration(it)) = declaration_of(statement)
                && !it.declare
                && !names.insert(it.id.name.as_str())
            {
                self.continued_enums.insert(it.span.start);
                self.edits.replace(statement.span().start, it.span.start, "");
            }
        }
    }

    pub(super) fn rewrite_enum(&mut self, it: &TSEnumDeclaration<'a>) {
        let name = it.id.name.as_str();
        self.values.insert(name);
        let initializers = it.body.members.iter().filter_map(|member| member.initializer.as_ref());
        initializers.for_each(|initializer| self.visit_expression(initializer));

        let is_continued = self.continued_enums.contains(&it.span.start);
        let declaration = if is_continued { String::new() } else { format!("let {name} = {{}}") };
        let mut text = format!("{declaration}; (($enum, $value) => {{");
        let mut from = it.span.start;
        for member in &it.body.members {
            match &member.initializer {
                Some(initializer) => {
                    self.edits.replace(from, initializer.span().start, text + "$value = ");
                    (text, from) = (";".to_owned(), initializer.span().end);
                }
                None => text += "$value++;",
            }
            let member = member.id.static_name();
            let key = serde_json::Value::from(member.as_str());
            text += &format!("$enum[{key}] = $value; if (typeof $value !== 'string') $enum[$value] = {key};");
            // Later members may name this one. A name that is used somewhere is no reserved word.
            if self.used.contains(member.as_str()) && member != name {
                text += &format!("const {member} = $value;");
            }
        }
        self.edits.replace(from, it.span.end, format!("{text}}})({name}, -1);"));
    }
}
