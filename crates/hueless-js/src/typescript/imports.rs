//! Imports and exports of names that are only types, which the other module will not have.

use oxc_ast::ast::*;
use oxc_ast_visit::Visit;
use oxc_span::GetSpan;

use super::strip::{Stripper, declaration_of};

impl<'a> Stripper<'a> {
    pub(super) fn prune_imports_and_exports(&mut self, program: &Program<'a>) {
        let imports = || {
            program.body.iter().filter_map(|statement| match statement {
                Statement::ImportDeclaration(import) => Some(import),
                _ => None,
            })
        };
        for import in imports() {
            for specifier in import.specifiers.iter().flatten() {
                let names = if is_type(import, specifier) { &mut self.types } else { &mut self.values };
                names.insert(specifier.local().name.as_str());
            }
        }
        program.body.iter().for_each(|statement| self.prune_export(statement));
        // Backwards, since an alias that stays is a use of the alias or the import that it names.
        program.body.iter().rev().for_each(|statement| self.rewrite_alias(statement));
        imports().for_each(|import| self.prune_import(import));
    }

    /// `import a = B.c` and `import a = require('b')`.
    fn rewrite_alias(&mut self, statement: &Statement<'a>) {
        let Some(Declaration::TSImportEqualsDeclaration(alias)) = declaration_of(statement) else { return };
        if alias.import_kind.is_type() {
            return;
        }
        if statement.is_module_declaration() || self.used.contains(alias.id.name.as_str()) {
            self.edits.replace(alias.span.start, alias.id.span.start, "const ");
            // As an expression it could run on into the next line.
            if !self.edits.text(alias.span).ends_with(';') {
                self.edits.insert(alias.span.end, ";");
            }
            self.visit_ts_module_reference(&alias.module_reference);
        } else {
            self.erase(alias.span);
        }
    }

    fn names_a_type(&self, name: &str) -> bool {
        self.types.contains(name) && !self.values.contains(name)
    }

    fn prune_export(&mut self, statement: &Statement<'a>) {
        match statement {
            Statement::ExportNamedDeclaration(export) if export.export_kind.is_value() => {
                for specifier in &export.specifiers {
                    let local = export.source.is_none().then(|| specifier.local.name().as_str());
                    if specifier.export_kind.is_type() || local.is_some_and(|name| self.names_a_type(name)) {
                        self.edits.blank_item(specifier.span);
                    } else {
                        self.used.extend(local);
                    }
                }
            }
            Statement::ExportDefaultDeclaration(export) => {
                if let ExportDefaultDeclarationKind::Identifier(local) = &export.declaration
                    && self.names_a_type(&local.name)
                {
                    self.erase(export.span);
                }
            }
            _ => {}
        }
    }

    fn prune_import(&mut self, import: &ImportDeclaration<'a>) {
        let Some(specifiers) = &import.specifiers else { return };
        let unused: Vec<_> = specifiers
            .iter()
            .filter(|it| is_type(import, it) || !self.used.contains(it.local().name.as_str()))
            .collect();
        if unused.len() == specifiers.len() {
            return self.erase(import.span);
        }
        for specifier in unused {
            match specifier {
                ImportDeclarationSpecifier::ImportNamespaceSpecifier(it) => {
                    self.edits.replace(it.span.start, it.span.end, "{}");
                }
                _ => self.edits.blank_item(specifier.span()),
            }
        }
    }
}

fn is_type(import: &ImportDeclaration<'_>, specifier: &ImportDeclarationSpecifier<'_>) -> bool {
    import.import_kind.is_type()
        || matches!(specifier, ImportDeclarationSpecifier::ImportSpecifier(it) if it.import_kind.is_type())
}
