//! Classes: modifiers, `implements`, and parameter properties.

use oxc_ast::ast::*;
use oxc_ast_visit::{Visit, walk};
use oxc_span::GetSpan;

use super::strip::Stripper;

const MODIFIERS: [&str; 5] = ["public", "protected", "private", "readonly", "override"];

impl<'a> Stripper<'a> {
    pub(super) fn strip_class_head(&mut self, class: &Class<'a>) {
        if class.r#abstract {
            self.edits.blank_next(class.span.start, "abstract");
        }
        if let Some(last) = class.implements.last() {
            let before = [
                class.id.as_ref().map(|id| id.span),
                class.type_parameters.as_ref().map(|types| types.span),
                class.super_class.as_ref().map(GetSpan::span),
                class.super_type_arguments.as_ref().map(|types| types.span),
            ];
            let from = before.iter().flatten().last().map_or(class.span.start, |span| span.end);
            self.edits.blank(self.edits.find(from, "implements").merge(last.span));
        }
        for element in &class.body.body {
            if let ClassElement::MethodDefinition(method) = element
                && method.kind.is_constructor()
            {
                self.assign_parameter_properties(class, &method.value);
            }
        }
    }

    fn assign_parameter_properties(&mut self, class: &Class<'a>, constructor: &Function<'a>) {
        let properties = constructor.params.items.iter().filter(|parameter| parameter.has_modifier());
        let names: Vec<_> =
            properties.filter_map(|parameter| parameter.pattern.get_identifier_name()).collect();
        let Some(body) = constructor.body.as_ref().filter(|_| !names.is_empty()) else { return };
        let is_super_call = |statement: &&Statement<'a>| matches!(statement, Statement::ExpressionStatement(it) if it.expression.is_super_call_expression());
        let at = match body.statements.iter().find(is_super_call) {
            Some(call) => call.span().end,
            None if class.super_class.is_none() => body.span.start + 1,
            None => {
                let message =
                    "with parameter properties, super() must be a statement of the constructor itself";
                return self.refuse(constructor.span, message);
            }
        };
        for name in names {
            self.edits.insert(class.body.span.start + 1, format!("{name};"));
            self.edits.insert(at, format!(";this.{name} = {name};"));
        }
    }

    pub(super) fn strip_class_element(&mut self, element: &ClassElement<'a>) {
        match element {
            ClassElement::StaticBlock(block) => self.visit_static_block(block),
            ClassElement::MethodDefinition(method) if method.value.body.is_some() => {
                self.strip_modifiers(method.span, &method.key, method.optional.then_some("?"));
                walk::walk_method_definition(self, method);
            }
            ClassElement::PropertyDefinition(field) if !field.declare && !field.r#type.is_abstract() => {
                let mark = field.optional.then_some("?").or(field.definite.then_some("!"));
                self.strip_modifiers(field.span, &field.key, mark);
                walk::walk_property_definition(self, field);
                // A field named `get` or `static` would otherwise join the next member.
                if !self.edits.text(field.span).ends_with(';') {
                    self.edits.insert(field.span.end, ";");
                }
            }
            ClassElement::AccessorProperty(field) if !field.r#type.is_abstract() => {
                self.refuse(field.span, "`accessor` fields are not supported: write a getter and a setter");
            }
            _ => self.erase(element.span()),
        }
    }

    fn strip_modifiers(&mut self, member: Span, key: &PropertyKey<'a>, mark: Option<&str>) {
        for word in self.edits.tokens(member.start).take_while(|word| word.end <= key.span().start) {
            if MODIFIERS.contains(&self.edits.text(word)) {
                self.edits.blank(word);
            }
        }
        if let Some(mark) = mark {
            self.edits.blank_next(key.span().end, mark);
        }
    }
}
