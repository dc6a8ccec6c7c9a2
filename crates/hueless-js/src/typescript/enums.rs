//! An enum becomes a function that fills an object, each member on the line where it was written.

use std::collections::HashMap;

use oxc_ast::ast::{Declaration, Statement, TSEnumDeclaration};
use oxc_ast_visit::Visit;
use oxc_span::GetSpan;

use super::strip::{Stripper, declaration_of};

impl<'a> Stripper<'a> {
    /// A second enum of one name in one block adds to the first, and neither declares nor exports it again.
    pub(super) fn find_continued_enums(&mut self, block: &[Statement<'a>]) {
        let mut members = HashMap::<_, Vec<_>>::new();
        for statement in block {
            if let Some(Declaration::TSEnumDeclaration(it)) = declaration_of(statement)
                && !it.declare
            {
                let name = it.id.name.as_str();
                if let Some(earlier) = members.get(name) {
                    self.continued_enums.insert(it.span.start, earlier.clone());
                    self.edits.replace(statement.span().start, it.span.start, "");
                }
                let own = it.body.members.iter().map(|member| member.id.static_name().as_str());
                members.entry(name).or_default().extend(own);
            }
        }
    }

    pub(super) fn rewrite_enum(&mut self, it: &TSEnumDeclaration<'a>) {
        let name = it.id.name.as_str();
        self.values.insert(name);
        let initializers = it.body.members.iter().filter_map(|member| member.initializer.as_ref());
        initializers.for_each(|initializer| self.visit_expression(initializer));

        // Later members may name earlier ones. A name that is used somewhere is no reserved word.
        let is_named = |member: &str| self.used.contains(member) && member != name;
        let earlier = self.continued_enums.get(&it.span.start);
        let declaration = if earlier.is_some() { String::new() } else { format!("let {name} = {{}}") };
        let mut text = format!("{declaration}; (($enum, $value) => {{");
        for member in earlier.into_iter().flatten().filter(|member| is_named(member)) {
            text += &format!("const {member} = $enum.{member};");
        }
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
            if is_named(member.as_str()) {
                text += &format!("const {member} = $value;");
            }
        }
        self.edits.replace(from, it.span.end, format!("{text}}})({name}, -1);"));
    }
}
