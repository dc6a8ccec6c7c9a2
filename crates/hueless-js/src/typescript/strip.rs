//! The walk that erases types from statements and expressions. It never enters a type.

use std::collections::{HashMap, HashSet};

use oxc_ast::ast::*;
use oxc_ast_visit::{Visit, walk};
use oxc_span::GetSpan;

use super::Refusal;
use super::edits::Edits;

pub(super) struct Stripper<'a> {
    pub(super) edits: Edits<'a>,
    /// The names that the remaining code reads, in any scope.
    pub(super) used: HashSet<&'a str>,
    /// The names that the remaining code declares, in any scope.
    pub(super) values: HashSet<&'a str>,
    /// The names whose declarations were erased.
    pub(super) types: HashSet<&'a str>,
    /// For each enum that adds to an earlier one, by where it starts: the members so far.
    pub(super) continued_enums: HashMap<u32, Vec<&'a str>>,
    refusal: Option<Refusal>,
}

impl<'a> Stripper<'a> {
    pub(super) fn run(program: &Program<'a>) -> Result<String, Refusal> {
        let mut stripper = Self {
            edits: Edits::new(program.source_text),
            used: HashSet::new(),
            values: HashSet::new(),
            types: HashSet::new(),
            continued_enums: HashMap::new(),
            refusal: None,
        };
        stripper.visit_program(program);
        stripper.prune_imports_and_exports(program);
        stripper.refusal.map_or_else(|| Ok(stripper.edits.apply()), Err)
    }

    pub(super) fn refuse(&mut self, span: Span, message: &str) {
        self.refusal.get_or_insert(Refusal { message: message.into(), offset: span.start as usize });
    }

    /// Leaves a semicolon, so that the neighbours do not join.
    pub(super) fn erase(&mut self, span: Span) {
        self.edits.replace(span.start, span.end, ";");
    }

    fn erase_suffix(&mut self, expression: &Expression<'a>, whole: Span) {
        self.visit_expression(expression);
        self.edits.replace(expression.span().end, whole.end, "");
    }
}

pub(super) fn declaration_of<'s, 'a>(statement: &'s Statement<'a>) -> Option<&'s Declaration<'a>> {
    match statement {
        Statement::ExportNamedDeclaration(export) => export.declaration.as_ref(),
        _ => statement.as_declaration(),
    }
}

fn is_only_types(statement: &Statement<'_>) -> bool {
    match (declaration_of(statement), statement) {
        (Some(Declaration::TSTypeAliasDeclaration(_) | Declaration::TSInterfaceDeclaration(_)), _) => true,
        (Some(Declaration::TSGlobalDeclaration(_)), _) => true,
        (Some(Declaration::FunctionDeclaration(function)), _) => function.body.is_none(),
        (Some(Declaration::TSModuleDeclaration(namespace)), _) => holds_only_types(namespace),
        (Some(Declaration::TSImportEqualsDeclaration(import)), _) => import.import_kind.is_type(),
        (Some(declaration), _) => declaration.declare(),
        (_, Statement::ExportNamedDeclaration(export)) => export.export_kind.is_type(),
        (_, Statement::ExportAllDeclaration(export)) => export.export_kind.is_type(),
        (_, Statement::ExportDefaultDeclaration(export)) => match &export.declaration {
            ExportDefaultDeclarationKind::FunctionDeclaration(function) => function.body.is_none(),
            other => matches!(other, ExportDefaultDeclarationKind::TSInterfaceDeclaration(_)),
        },
        _ => matches!(statement, Statement::TSNamespaceExportDeclaration(_)),
    }
}

fn holds_only_types(namespace: &TSModuleDeclaration<'_>) -> bool {
    namespace.declare
        || match &namespace.body {
            Some(TSModuleDeclarationBody::TSModuleBlock(block)) => block.body.iter().all(is_only_types),
            Some(TSModuleDeclarationBody::TSModuleDeclaration(inner)) => holds_only_types(inner),
            None => true,
        }
}

impl<'a> Visit<'a> for Stripper<'a> {
    fn visit_statements(&mut self, it: &oxc_allocator::Vec<'a, Statement<'a>>) {
        self.find_continued_enums(it);
        walk::walk_statements(self, it);
    }

    fn visit_statement(&mut self, it: &Statement<'a>) {
        if is_only_types(it) {
            self.types.extend(declaration_of(it).and_then(Declaration::id).map(|id| id.name.as_str()));
            return self.erase(it.span());
        }
        walk::walk_statement(self, it);
        // After `a as T`, a line that starts with a bracket was a new statement, and must stay one.
        let is_simple = matches!(declaration_of(it), Some(Declaration::VariableDeclaration(_)))
            || matches!(
                it,
                Statement::ExpressionStatement(_)
                    | Statement::ReturnStatement(_)
                    | Statement::ThrowStatement(_)
                    | Statement::ExportDefaultDeclaration(_)
            );
        if is_simple && self.edits.last_ends_at(it.span().end) {
            self.edits.insert(it.span().end, ";");
        }
    }

    fn visit_identifier_reference(&mut self, it: &IdentifierReference<'a>) {
        self.used.insert(it.name.as_str());
    }

    fn visit_binding_identifier(&mut self, it: &BindingIdentifier<'a>) {
        self.values.insert(it.name.as_str());
    }

    // Left until the walk has shown which names are used.
    fn visit_import_declaration(&mut self, _: &ImportDeclaration<'a>) {}
    fn visit_ts_import_equals_declaration(&mut self, it: &TSImportEqualsDeclaration<'a>) {
        self.visit_binding_identifier(&it.id);
    }
    fn visit_export_specifier(&mut self, _: &ExportSpecifier<'a>) {}

    fn visit_ts_type_annotation(&mut self, it: &TSTypeAnnotation<'a>) {
        self.edits.blank(it.span);
    }

    fn visit_ts_type_parameter_declaration(&mut self, it: &TSTypeParameterDeclaration<'a>) {
        self.edits.blank(it.span);
    }

    fn visit_ts_type_parameter_instantiation(&mut self, it: &TSTypeParameterInstantiation<'a>) {
        self.edits.blank(it.span);
    }

    fn visit_ts_this_parameter(&mut self, it: &TSThisParameter<'a>) {
        self.edits.blank_item(it.span);
    }

    fn visit_ts_as_expression(&mut self, it: &TSAsExpression<'a>) {
        self.erase_suffix(&it.expression, it.span);
    }

    fn visit_ts_satisfies_expression(&mut self, it: &TSSatisfiesExpression<'a>) {
        self.erase_suffix(&it.expression, it.span);
    }

    fn visit_ts_non_null_expression(&mut self, it: &TSNonNullExpression<'a>) {
        self.erase_suffix(&it.expression, it.span);
    }

    // Without the brackets, `() => <T>{}` would have a block for its body.
    fn visit_ts_type_assertion(&mut self, it: &TSTypeAssertion<'a>) {
        self.edits.replace(it.span.start, it.expression.span().start, "(");
        self.visit_expression(&it.expression);
        self.edits.insert(it.span.end, ")");
    }

    // No line may break before an arrow's `(` or after its `)`, so the brackets move outside the types.
    fn visit_arrow_function_expression(&mut self, it: &ArrowFunctionExpression<'a>) {
        if let Some(types) = &it.type_parameters {
            self.edits.replace(types.span.start, it.params.span.start + 1, "(");
        }
        self.visit_formal_parameters(&it.params);
        if let Some(returned) = &it.return_type {
            let width = self.edits.text(returned.span).chars().next_back().map_or(0, char::len_utf8);
            let last = returned.span.end - width as u32;
            self.edits.replace(it.params.span.end - 1, last, "");
            self.edits.replace(last, returned.span.end, ")");
        }
        match it.get_expression() {
            Some(expression) => self.visit_expression(expression),
            None => self.visit_function_body(&it.body),
        }
    }

    fn visit_formal_parameter(&mut self, it: &FormalParameter<'a>) {
        if it.has_modifier() {
            self.edits.replace(it.span.start, it.pattern.span().start, "");
        }
        if it.optional {
            self.edits.blank_next(it.pattern.span().end, "?");
        }
        walk::walk_formal_parameter(self, it);
    }

    fn visit_variable_declarator(&mut self, it: &VariableDeclarator<'a>) {
        if it.definite {
            self.edits.blank_next(it.id.span().end, "!");
        }
        walk::walk_variable_declarator(self, it);
    }

    fn visit_class(&mut self, it: &Class<'a>) {
        self.strip_class_head(it);
        walk::walk_class(self, it);
    }

    fn visit_ts_class_implements(&mut self, _: &TSClassImplements<'a>) {}

    fn visit_class_element(&mut self, it: &ClassElement<'a>) {
        self.strip_class_element(it);
    }

    fn visit_ts_enum_declaration(&mut self, it: &TSEnumDeclaration<'a>) {
        self.rewrite_enum(it);
    }

    fn visit_ts_export_assignment(&mut self, it: &TSExportAssignment<'a>) {
        self.edits.replace(it.span.start, it.expression.span().start, "module.exports = ");
        self.visit_expression(&it.expression);
    }

    fn visit_ts_module_declaration(&mut self, it: &TSModuleDeclaration<'a>) {
        self.refuse(it.span, "a namespace that holds values is not supported: use a module or an object");
    }

    fn visit_decorator(&mut self, it: &Decorator<'a>) {
        self.refuse(it.span, "decorators are not supported");
    }
}
