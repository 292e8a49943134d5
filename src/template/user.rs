//! A template that a user wrote. Unlike a built-in one, it is held to limits and has its faults placed.

use std::panic::resume_unwind;
use std::sync::Arc;
use std::thread;

use minijinja::{Environment, Error, ErrorKind, Value, machinery};

use super::fault::Fault;
use super::guard::Guards;
use super::variables::Mentioned;
use super::{complexity, engine, extension};
use crate::base::source::Source;

/// Enough, also in a debug build, for the deepest template that [`complexity::check`] lets through.
const COMPILER_STACK_BYTES: usize = 64 << 20;
/// Likewise for the 500 nested calls at which the engine stops a recursion.
const RENDERER_STACK_BYTES: usize = 16 << 20;

pub struct UserTemplate {
    pub source: Arc<Source>,
    pub mentioned: Mentioned,
    guards: Guards,
}

impl UserTemplate {
    /// Compiles a template into the engine, under `name`.
    pub fn compile(
        engine: &mut Environment<'static>,
        name: &str,
        source: &Arc<Source>,
    ) -> Result<Self, Fault> {
        // A checkout on Windows must not change what a node gets.
        let text = source.text.replace("\r\n", "\n");
        complexity::check(&text)?;
        let compile = || {
            let tree = machinery::parse(&text, name, engine::syntax())
                .map_err(|error| Fault::of(&error, error.range().unwrap_or_default()))?;
            extension::check(name, &tree)?;
            let guards = Guards::of(name, &tree);
            let guarded = guards.apply(&text);
            let template = Self {
                source: Arc::clone(source),
                mentioned: Mentioned::in_template(&text),
                guards,
            };
            match engine.add_template_owned(name.to_owned(), guarded) {
                Ok(()) => Ok(template),
                Err(error) => Err(template.fault(&error)),
            }
        };
        on_a_stack_of(COMPILER_STACK_BYTES, compile).map_err(|error| Fault::of(&error, 0..0))?
    }

    /// Renders the template, which `engine` holds under `name`.
    pub fn render(
        &self,
        engine: &Environment<'static>,
        name: &str,
        context: Value,
    ) -> Result<String, Error> {
        let render = || engine.get_template(name)?.render(context);
        if self.guards.may_recurse {
            on_a_stack_of(RENDERER_STACK_BYTES, render)?
        } else {
            render()
        }
    }

    /// Places an error of the engine in the text as it was written.
    pub fn fault(&self, error: &Error) -> Fault {
        let Some(guarded) = error.range() else {
            // Of a call of a block, the engine knows only the line.
            let lines = self.source.text.lines();
            let above = lines.take(error.line().unwrap_or(1).saturating_sub(1));
            let start = above.map(|line| line.len() + 1).sum();
            return Fault::of(error, start..start);
        };
        let start = self.guards.original_offset(guarded.start);
        let end = self.guards.original_offset(guarded.end);
        Fault::of(error, start..end)
    }
}

/// Does the work on a thread of its own, since a worker thread has only 2 MiB of stack.
fn on_a_stack_of<T: Send>(bytes: usize, work: impl FnOnce() -> T + Send) -> Result<T, Error> {
    thread::scope(|scope| {
        let builder = thread::Builder::new().stack_size(bytes);
        let worker = builder.spawn_scoped(scope, work).map_err(|error| {
            let detail = format!("no thread can be started for it: {error}");
            Error::new(ErrorKind::InvalidOperation, detail)
        })?;
        Ok(worker.join().unwrap_or_else(|panic| resume_unwind(panic)))
    })
}
