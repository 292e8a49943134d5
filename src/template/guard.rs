//! Rewrites a template so that every list and map that it builds passes through [`super::size`].
//!
//! minijinja's fuel pays for each step and each new byte, but lists share their items: forty rounds
//! of `[s, s]` cost nothing, and printing the result exhausts any machine. The engine has no hook
//! where it builds a value, so the check is added to the text, as a filter: `[a, b]` becomes
//! `([a, b]|__bounded)`. No line break is added, so every line keeps its number.
//!
//! The same pass lets `default` reach through what is unset, and `extends` find the replaced template.

use minijinja::machinery::Span;
use minijinja::machinery::ast::{BinOp, BinOpKind, Call, CallArg, Expr, Macro, Spanned, Stmt};

use super::{built_in, engine, extension};

/// The name under which [`super::size::bounded`] is a filter.
pub const FILTER: &str = "__bounded";

/// What is added to a template.
#[derive(Default)]
pub struct Guards {
    /// The template's own.
    name: String,
    /// In the order of the text.
    insertions: Vec<Insertion>,
    /// Whether it has a macro, a block or another template to run, which the engine does on its own stack.
    pub may_recurse: bool,
}

struct Insertion {
    offset: usize,
    text: String,
}

impl Guards {
    /// Finds the places of a parsed template that need a guard.
    pub fn of(name: &str, template: &Stmt) -> Self {
        let mut guards = Self {
            name: name.to_owned(),
            ..Self::default()
        };
        guards.statement(template);
        // The sort is stable, so at one offset an inner guard closes before an outer one.
        guards.insertions.sort_by_key(|insertion| insertion.offset);
        guards
    }

    /// The template with its guards.
    pub fn apply(&self, text: &str) -> String {
        let mut guarded = String::new();
        let mut copied = 0;
        for insertion in &self.insertions {
            guarded += &text[copied..insertion.offset];
            guarded += &insertion.text;
            copied = insertion.offset;
        }
        guarded + &text[copied..]
    }

    /// Maps an offset in the guarded text back to the template as written.
    pub fn original_offset(&self, guarded_offset: usize) -> usize {
        let mut offset = guarded_offset;
        for insertion in &self.insertions {
            if offset <= insertion.offset + insertion.text.len() {
                return offset.min(insertion.offset);
            }
            offset -= insertion.text.len();
        }
        offset
    }

    fn insert(&mut self, offset: u32, text: String) {
        let offset = offset as usize;
        self.insertions.push(Insertion { offset, text });
    }

    fn append(&mut self, span: Span) {
        self.insert(span.end_offset, format!("|{FILTER}"));
    }

    fn enclose(&mut self, span: Span) {
        self.insert(span.start_offset, "((".into());
        self.insert(span.end_offset, format!(")|{FILTER})"));
    }

    /// Guards the variables that a `set` has changed, in tags that follow its own.
    fn recheck(&mut self, target: &Expr, tag: Span) {
        match target {
            Expr::Var(variable) => {
                let name = variable.id;
                let tags = format!(" %}}{{% with _ = {name}|{FILTER} %}}{{% endwith");
                self.insert(tag.end_offset, tags);
            }
            Expr::GetAttr(attribute) => self.recheck(&attribute.expr, tag),
            Expr::List(list) => {
                for item in &list.items {
                    self.recheck(item, tag);
                }
            }
            _ => {}
        }
    }

    /// A namespace is the one value that changes after it was built.
    fn recheck_namespaces(&mut self, target: &Expr, tag: Span) {
        if !matches!(target, Expr::Var(_)) {
            self.recheck(target, tag);
        }
    }

    fn body(&mut self, statements: &[Stmt]) {
        for statement in statements {
            self.statement(statement);
        }
    }

    fn statement(&mut self, statement: &Stmt) {
        self.may_recurse |= matches!(
            statement,
            Stmt::Macro(_)
                | Stmt::Block(_)
                | Stmt::Include(_)
                | Stmt::Import(_)
                | Stmt::FromImport(_)
                | Stmt::Extends(_)
        );
        match statement {
            Stmt::Template(template) => self.body(&template.children),
            Stmt::EmitExpr(emit) => self.expression(&emit.expr),
            Stmt::ForLoop(for_loop) => {
                self.expression(&for_loop.iter);
                self.expressions(&for_loop.filter_expr);
                self.body(&for_loop.body);
                self.body(&for_loop.else_body);
            }
            Stmt::IfCond(condition) => {
                self.expression(&condition.expr);
                self.body(&condition.true_body);
                self.body(&condition.false_body);
            }
            Stmt::WithBlock(with) => {
                self.expressions(with.assignments.iter().map(|(_, value)| value));
                self.body(&with.body);
            }
            Stmt::Set(set) => {
                if let Expr::Tuple(tuple) = &set.expr {
                    // Here a tuple needs no parentheses, and without them its span lacks the first item.
                    self.expressions(&tuple.items);
                    self.recheck(&set.target, set.span());
                } else {
                    self.expression(&set.expr);
                    self.recheck_namespaces(&set.target, set.span());
                }
            }
            Stmt::SetBlock(set) => {
                self.expressions(&set.filter);
                self.body(&set.body);
                self.recheck_namespaces(&set.target, set.span());
            }
            Stmt::AutoEscape(block) => {
                self.expression(&block.enabled);
                self.body(&block.body);
            }
            Stmt::FilterBlock(block) => {
                self.expression(&block.filter);
                self.body(&block.body);
            }
            Stmt::Block(block) => self.body(&block.body),
            Stmt::Import(import) => self.expression(&import.expr),
            Stmt::FromImport(import) => self.expression(&import.expr),
            Stmt::Extends(extends) => self.parent(&extends.name),
            Stmt::Include(include) => self.expression(&include.name),
            Stmt::Macro(declaration) => self.macro_declaration(declaration),
            Stmt::CallBlock(block) => {
                self.call(&block.call);
                self.macro_declaration(&block.macro_decl);
            }
            Stmt::Do(statement) => self.call(&statement.call),
            Stmt::EmitRaw(_) | Stmt::Continue(_) | Stmt::Break(_) => {}
        }
    }

    /// Turns a template's own name into that of the built-in one which it replaces.
    fn parent(&mut self, parent: &Expr) {
        if let Expr::Const(name) = parent
            && name.value.as_str().and_then(built_in::named).is_some()
            && extension::built_in_parent(&self.name, parent).is_some()
        {
            let after_quote = name.span().start_offset + 1;
            self.insert(after_quote, built_in::PREFIX.into());
        }
        self.expression(parent);
    }

    /// Turns `vars.a.b` into `(vars.a|default({})).b`, since looking into what is undefined is an error.
    /// The variable itself must exist, so that a misspelt one is still reported.
    fn reach_through_unset(&mut self, lookup: &Expr) {
        let mut ends = Vec::new();
        let mut subject = lookup;
        let variable = loop {
            let (inner, span) = match subject {
                Expr::GetAttr(attribute) => (&attribute.expr, attribute.span()),
                Expr::GetItem(item) => (&item.expr, item.span()),
                Expr::Var(variable) => break variable,
                _ => return,
            };
            ends.push(span.end_offset);
            subject = inner;
        };
        for &end in ends.iter().skip(1) {
            self.insert(variable.span().start_offset, "(".into());
            self.insert(end, "|default({}))".into());
        }
    }

    fn macro_declaration(&mut self, declaration: &Macro) {
        self.expressions(&declaration.defaults);
        self.body(&declaration.body);
    }

    fn expressions<'a>(&mut self, expressions: impl IntoIterator<Item = &'a Expr<'a>>) {
        for expression in expressions {
            self.expression(expression);
        }
    }

    fn expression(&mut self, expression: &Expr) {
        self.parts(expression);
        match expression {
            Expr::List(list) => self.enclose(list.span()),
            Expr::Tuple(tuple) => self.enclose(tuple.span()),
            Expr::Map(map) => self.enclose(map.span()),
            Expr::BinOp(operation) if joins_lists(operation) => self.enclose(operation.span()),
            Expr::Filter(filter) => self.append(filter.span()),
            Expr::Slice(slice) => self.append(slice.span()),
            _ => {}
        }
    }

    /// Guards what stands before `.`, `[` or `(`, none of which may follow a filter.
    fn subject(&mut self, subject: &Expr) {
        if matches!(subject, Expr::Slice(_)) {
            // A slice is no larger than what it is taken from.
            self.parts(subject);
        } else {
            self.expression(subject);
        }
    }

    /// Guards what an expression is made of, but not its result.
    fn parts(&mut self, expression: &Expr) {
        match expression {
            Expr::Var(_) | Expr::Const(_) => {}
            Expr::Slice(slice) => {
                self.subject(&slice.expr);
                self.expressions(
                    [&slice.start, &slice.stop, &slice.step]
                        .into_iter()
                        .flatten(),
                );
            }
            Expr::UnaryOp(operation) => self.expression(&operation.expr),
            Expr::BinOp(operation) => {
                if continues_chain(operation) {
                    self.parts(&operation.left);
                } else {
                    self.expression(&operation.left);
                }
                self.expression(&operation.right);
            }
            Expr::Compare(comparison) => {
                self.expression(&comparison.expr);
                self.expressions(comparison.ops.iter().map(|operand| &operand.expr));
            }
            Expr::IfExpr(choice) => {
                self.expressions([&choice.true_expr, &choice.test_expr]);
                self.expressions(&choice.false_expr);
            }
            Expr::Filter(filter) => {
                self.expressions(&filter.expr);
                if let Some(value) = &filter.expr
                    && engine::DEFAULT_FILTERS.contains(&filter.name)
                {
                    self.reach_through_unset(value);
                }
                self.arguments(&filter.args);
            }
            Expr::Test(test) => {
                self.expression(&test.expr);
                self.arguments(&test.args);
            }
            Expr::GetAttr(attribute) => self.subject(&attribute.expr),
            Expr::GetItem(item) => {
                self.subject(&item.expr);
                self.expression(&item.subscript_expr);
            }
            Expr::Call(call) => self.call(call),
            Expr::List(list) => self.expressions(&list.items),
            Expr::Tuple(tuple) => self.expressions(&tuple.items),
            Expr::Map(map) => self.expressions(map.keys.iter().chain(&map.values)),
        }
    }

    /// The result needs no guard: a macro gives text, and `dict` and `namespace` check their own.
    fn call(&mut self, call: &Spanned<Call>) {
        self.subject(&call.expr);
        self.arguments(&call.args);
        if matches!(&call.expr, Expr::GetAttr(method) if method.name == "cycle") {
            self.never_cycle_through_nothing(call);
        }
    }

    /// Gives an empty `loop.cycle()` an undefined item: it divides by their number (`vm/loop_object.rs`).
    fn never_cycle_through_nothing(&mut self, call: &Spanned<Call>) {
        match &call.args[..] {
            [] => self.insert(call.span().end_offset - 1, "__no_item".into()),
            [CallArg::PosSplat(items)] => {
                self.insert(items.span().end_offset, " or [__no_item]".into());
            }
            _ => {}
        }
    }

    fn arguments(&mut self, arguments: &[CallArg]) {
        for argument in arguments {
            let (CallArg::Pos(value)
            | CallArg::Kwarg(_, value)
            | CallArg::PosSplat(value)
            | CallArg::KwargSplat(value)) = argument;
            self.expression(value);
        }
    }
}

/// Whether the operator makes a longer list of lists.
fn joins_lists(operation: &BinOp) -> bool {
    matches!(operation.op, BinOpKind::Add | BinOpKind::Mul)
}

/// Whether this is `a + b + c`, or the like with `-`. One guard serves such a chain; a pair of
/// parentheses for each term would pass the parser's own limit on nesting.
fn continues_chain(operation: &BinOp) -> bool {
    let is_sum = |operation: &BinOp| matches!(operation.op, BinOpKind::Add | BinOpKind::Sub);
    is_sum(operation) && matches!(&operation.left, Expr::BinOp(left) if is_sum(left))
}
