//! One fault: what it is about, where it is, and what to do.

use std::borrow::Cow;
use std::path::Path;
use std::sync::Arc;

use serde::Serialize;

use super::judge::Judges;
use super::{Rule, Tag};
use crate::base::secret::{self, Secrecy};
use crate::base::source::Span;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(into = "&str")]
pub enum Severity {
    Error,
    Warning,
    Note,
}

impl Severity {
    pub fn name(self) -> &'static str {
        match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Note => "note",
        }
    }
}

impl From<Severity> for &'static str {
    fn from(severity: Severity) -> Self {
        severity.name()
    }
}

/// What a finding is about, apart from the words that say so.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Subject {
    /// The field or flag at fault.
    pub setting: Option<String>,
    /// Whether the place is in a file that nodepack rendered, and not in a profile.
    pub is_in_rendered_file: bool,
}

/// A second place that bears on a finding.
#[derive(Clone, Debug)]
pub struct Related {
    pub span: Span,
    pub label: String,
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub rule: &'static Rule,
    pub severity: Severity,
    /// As the rule worded it. It may quote a secret, so [`Self::text`] is what is shown.
    pub message: String,
    pub subject: Box<Subject>,
    pub span: Option<Span>,
    pub related: Vec<Related>,
    /// What stands for it among the user's files if `span` is in none, such as its host's entry.
    pub(super) home: Option<Span>,
    pub(super) judges: Judges,
    help: Option<Box<str>>,
    pub hosts: Vec<Arc<str>>,
}

/// Text that may take the place of a rule's general fix.
pub trait Help {
    fn into_text(self) -> Option<String>;
}

impl Help for &str {
    fn into_text(self) -> Option<String> {
        Some(self.into())
    }
}

impl Help for String {
    fn into_text(self) -> Option<String> {
        Some(self)
    }
}

impl<H: Help> Help for Option<H> {
    fn into_text(self) -> Option<String> {
        self?.into_text()
    }
}

impl Finding {
    pub(super) fn new(rule: &'static Rule, message: String) -> Self {
        Self {
            rule,
            severity: rule.severity(),
            message,
            subject: Box::default(),
            span: None,
            related: Vec::new(),
            home: None,
            judges: Judges::default(),
            help: None,
            hosts: Vec::new(),
        }
    }

    /// Places the finding, unless it has a place already.
    pub fn at(mut self, span: Option<&Span>) -> Self {
        self.span = self.span.or_else(|| span.cloned());
        self
    }

    /// Adds a second place, which becomes the first if there is none.
    pub fn also(mut self, span: Option<&Span>, label: impl Into<String>) -> Self {
        match span {
            Some(span) if self.span.is_none() => self.span = Some(span.clone()),
            Some(span) if self.span.as_ref() != Some(span) => self.related.push(Related {
                span: span.clone(),
                label: label.into(),
            }),
            _ => {}
        }
        self
    }

    /// Gives the finding a place among the user's files for want of a better, unless it has one already.
    pub fn fall_back_on(&mut self, home: &Span) {
        self.home.get_or_insert_with(|| home.clone());
    }

    /// Says which file or folder is at fault as a whole.
    pub fn in_file(mut self, path: &Path) -> Self {
        self.fall_back_on(&Span::of_path(path));
        self
    }

    /// Gives the nearest place in one of the user's files, which is all that a code host can annotate.
    pub fn place_in_input(&self) -> Option<&Span> {
        match &self.span {
            Some(span) if !span.source.is_argument() && !self.subject.is_in_rendered_file => {
                Some(span)
            }
            _ => self.home.as_ref(),
        }
    }

    /// Names the program or standard that the finding rests on, and its version. Findings that
    /// differ only in that version are one. The message may name the two itself, as "kubelet 1.36".
    pub fn judged_by(mut self, name: &'static str, version: impl std::fmt::Display) -> Self {
        self.judges.set(name, version.to_string());
        self
    }

    /// Gives the message as it reads for every version of its judges. It may quote a secret.
    pub fn wording(&self) -> Cow<'_, str> {
        self.judges.without_versions(&self.message)
    }

    /// Replaces the rule's general fix with a specific one, if there is one.
    pub fn with_help(mut self, help: impl Help) -> Self {
        self.help = help.into_text().map(String::into_boxed_str).or(self.help);
        self
    }

    pub fn with_severity(mut self, severity: Severity) -> Self {
        self.severity = severity;
        self
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// Says whether its words may quote a file whose text must not be shown.
    fn is_withheld(&self) -> bool {
        let related = self.related.iter().map(|related| &related.span);
        let mut spans = self.span.iter().chain(related);
        spans.any(|span| match span.source.secrecy {
            Secrecy::Secret => true,
            Secrecy::Private => self.rule.has(Tag::QuotesUnit),
            Secrecy::Public | Secrecy::SomeValues => false,
        })
    }

    /// Gives the whole message, fit to be shown.
    pub fn text(&self) -> String {
        let subject = &self.subject;
        let mut text = String::new();
        if subject.is_in_rendered_file {
            text += "in the rendered files, ";
        }
        if self.is_withheld() {
            let what = subject.setting.as_deref().unwrap_or("this line");
            let why = self.rule.why;
            return text + &format!("{what} is at fault, in a file that may hold secrets. {why}");
        }
        text + &self.judges.named_in(&secret::redact_message(&self.message))
    }

    /// Gives what to do about it, fit to be shown.
    pub fn help(&self) -> Cow<'_, str> {
        match &self.help {
            Some(help) if !self.is_withheld() => secret::redact_message(help),
            _ => self.rule.fix.into(),
        }
    }
}
