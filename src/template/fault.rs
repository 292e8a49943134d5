//! Why a template could not be compiled or rendered, and the finding that says so.

use std::error::Error as _;
use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use minijinja::{Error, ErrorKind};

use super::TEMPLATE_ERROR;
use super::built_in::BuiltIn;
use crate::base::limits::{self, mebibytes};
use crate::base::secret::Secrecy;
use crate::base::source::{Source, Span};
use crate::diagnostic::{Finding, quoted};
use crate::syntax::yaml::read::INPUT_LIMIT;

/// A limit that a template has passed. As text it continues "the template NAME …".
#[derive(Clone, Copy, Debug)]
pub enum Limit {
    Tokens,
    Branches,
    Chain,
    /// The engine has one budget for steps and for memory.
    Fuel,
    ValueSize,
    ValueDepth,
    NestedNamespace,
    Output,
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Self::Tokens => write!(
                f,
                "has more than the limit of {} names, values and symbols in its tags",
                limits::TEMPLATE_TOKENS
            ),
            Self::Branches => write!(
                f,
                "has more than the limit of {} `elif` branches",
                limits::TEMPLATE_BRANCHES
            ),
            Self::Chain => write!(
                f,
                "chains more than the limit of {} names, values and symbols in one expression",
                limits::TEMPLATE_CHAIN
            ),
            Self::Fuel => write!(
                f,
                "needs more than the limit of {} steps or {} of memory",
                limits::TEMPLATE_STEPS,
                mebibytes(limits::TEMPLATE_MEMORY_BYTES)
            ),
            Self::ValueSize => write!(
                f,
                "needs more than the limit of {} of memory for one value",
                mebibytes(limits::TEMPLATE_VALUE_BYTES)
            ),
            Self::ValueDepth => write!(
                f,
                "builds a value with more than the limit of {} levels of nesting",
                limits::TEMPLATE_VALUE_DEPTH
            ),
            Self::NestedNamespace => f.write_str(
                "puts a namespace or `loop` inside another value, which could then nest without limit",
            ),
            Self::Output => write!(
                f,
                "writes more than the limit of {}",
                mebibytes(limits::TEMPLATE_OUTPUT_BYTES)
            ),
        }
    }
}

impl std::error::Error for Limit {}

impl From<Limit> for Error {
    fn from(limit: Limit) -> Self {
        Self::from(ErrorKind::InvalidOperation).with_source(limit)
    }
}

#[derive(Clone)]
enum Cause {
    Limit(Limit),
    Undefined,
    UnknownBlock {
        parent: &'static BuiltIn,
    },
    OutsideBlocks {
        parent: &'static BuiltIn,
    },
    /// The fault arose in a built-in template that this one extends or includes.
    InBuiltIn {
        template: &'static BuiltIn,
        kind: ErrorKind,
    },
    Other {
        kind: ErrorKind,
        /// The engine's words, which may quote the template.
        detail: Option<String>,
    },
}

#[derive(Clone)]
pub struct Fault {
    cause: Cause,
    /// The place, in the template's text with Unix line ends.
    range: Range<usize>,
}

impl Fault {
    pub fn past(limit: Limit, range: Range<usize>) -> Self {
        let cause = Cause::Limit(limit);
        Self { cause, range }
    }

    pub fn unknown_block(parent: &'static BuiltIn, range: Range<usize>) -> Self {
        let cause = Cause::UnknownBlock { parent };
        Self { cause, range }
    }

    pub fn outside_blocks(parent: &'static BuiltIn, range: Range<usize>) -> Self {
        let cause = Cause::OutsideBlocks { parent };
        Self { cause, range }
    }

    /// Takes an error that has its place in a built-in template, and so none in the user's.
    pub fn in_built_in(template: &'static BuiltIn, error: &Error) -> Self {
        let mut fault = Self::of(error, 0..0);
        if !matches!(fault.cause, Cause::Limit(_)) {
            fault.cause = Cause::InBuiltIn {
                template,
                kind: error.kind(),
            };
        }
        fault
    }

    /// Takes the cause from one of the engine's errors.
    pub fn of(error: &Error, range: Range<usize>) -> Self {
        let limit = error.source().and_then(|source| source.downcast_ref());
        let cause = match (limit, error.kind()) {
            (Some(limit), _) => Cause::Limit(*limit),
            (None, ErrorKind::OutOfFuel) => Cause::Limit(Limit::Fuel),
            (None, ErrorKind::UndefinedError) => Cause::Undefined,
            (None, kind) => Cause::Other {
                kind,
                detail: error.detail().map(str::to_owned),
            },
        };
        Self { cause, range }
    }

    /// Reports the fault in its template. Nothing is quoted from a secret one.
    pub fn finding(&self, source: &Arc<Source>) -> Box<Finding> {
        let span = self.span(source);
        let is_secret = source.secrecy == Secrecy::Secret;
        let (rule, predicate) = match &self.cause {
            Cause::Limit(limit) => (&INPUT_LIMIT, limit.to_string()),
            Cause::Undefined if is_secret => {
                (&TEMPLATE_ERROR, "uses a value that is undefined".into())
            }
            Cause::Undefined => (
                &TEMPLATE_ERROR,
                format!("uses {}, which is undefined", quoted(span.text())),
            ),
            Cause::UnknownBlock { parent } => (
                &TEMPLATE_ERROR,
                format!("has a block that the built-in {} lacks", parent.name),
            ),
            Cause::OutsideBlocks { .. } => (
                &TEMPLATE_ERROR,
                "extends another, so what it writes outside of a block would be lost".into(),
            ),
            Cause::InBuiltIn { template, kind } => (
                &TEMPLATE_ERROR,
                format!("fails within the built-in {}: {kind}", template.name),
            ),
            Cause::Other {
                detail: Some(detail),
                ..
            } if !is_secret => (&TEMPLATE_ERROR, format!("fails: {detail}")),
            Cause::Other { kind, .. } => (&TEMPLATE_ERROR, format!("fails: {kind}")),
        };
        let message = format!("the template {} {predicate}", source.name);
        let finding = rule.at(&span, message);
        Box::new(match self.cause {
            Cause::UnknownBlock { parent } | Cause::OutsideBlocks { parent } => finding.with_help(
                format!("use one of the blocks {}", parent.blocks.join(", ")),
            ),
            _ => finding,
        })
    }

    /// Finds the place in the file as it was saved, which may have Windows line ends.
    fn span(&self, source: &Arc<Source>) -> Span {
        let as_saved = |mut offset: usize| {
            for (carriage_return, _) in source.text.match_indices("\r\n") {
                if carriage_return >= offset {
                    break;
                }
                offset += 1;
            }
            offset
        };
        source.span(as_saved(self.range.start)..as_saved(self.range.end))
    }
}

/// Unwraps an error to where it arose, which may be an included template.
pub fn innermost(mut error: &Error) -> &Error {
    while let Some(inner) = error.source().and_then(|source| source.downcast_ref()) {
        error = inner;
    }
    error
}
