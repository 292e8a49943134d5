//! A user's template that extends a built-in one.

use minijinja::machinery::Span;
use minijinja::machinery::ast::{Expr, Stmt};

use super::built_in::{self, BuiltIn};
use super::fault::Fault;

/// Finds the built-in template that `{% extends parent %}` means in the template `own_name`.
/// A template cannot extend itself, so its own name means the one that it replaces.
pub fn built_in_parent(own_name: &str, parent: &Expr) -> Option<&'static BuiltIn> {
    let Expr::Const(constant) = parent else {
        return None;
    };
    let name = constant.value.as_str()?;
    let replaced = built_in::named(name).filter(|template| template.name == own_name);
    replaced.or_else(|| built_in::original(name))
}

/// Refuses what the engine would drop without a word: a block that the built-in parent lacks, and
/// output outside of the blocks.
pub fn check(own_name: &str, template: &Stmt) -> Result<(), Fault> {
    let Stmt::Template(template) = template else {
        return Ok(());
    };
    let mut statements = template.children.iter();
    let parent = statements.find_map(|statement| match statement {
        Stmt::Extends(extends) => built_in_parent(own_name, &extends.name),
        _ => None,
    });
    match parent {
        Some(parent) => statements.try_for_each(|statement| check_statement(parent, statement)),
        None => Ok(()),
    }
}

fn check_statement(parent: &'static BuiltIn, statement: &Stmt) -> Result<(), Fault> {
    let range = |span: Span| span.start_offset as usize..span.end_offset as usize;
    let check_all = |body: &[Stmt]| {
        body.iter()
            .try_for_each(|inner| check_statement(parent, inner))
    };
    match statement {
        Stmt::Block(block) if !parent.blocks.contains(&block.name) => {
            Err(Fault::unknown_block(parent, range(block.span())))
        }
        Stmt::EmitRaw(text) if !text.raw.trim().is_empty() => {
            Err(Fault::outside_blocks(parent, range(text.span())))
        }
        Stmt::EmitExpr(print) => Err(Fault::outside_blocks(parent, range(print.span()))),
        Stmt::IfCond(condition) => {
            check_all(&condition.true_body).and(check_all(&condition.false_body))
        }
        Stmt::ForLoop(for_loop) => check_all(&for_loop.body),
        Stmt::WithBlock(with) => check_all(&with.body),
        _ => Ok(()),
    }
}
