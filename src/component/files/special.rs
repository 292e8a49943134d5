//! The entries of `files` that are a folder or a symbolic link.

use std::path::Path;

use super::suspect_mode;
use crate::base::source::Span;
use crate::component::renderer::Renderer;
use crate::diagnostic::{Finding, quoted};
use crate::profile::form::Named;
use crate::profile::host::CONFLICTING_SETTINGS;
use crate::profile::keys::files::FileEntry;
use crate::profile::reader::BAD_VALUE;
use crate::tree::special::{Form, Special};
use crate::tree::workspace::normalize;

/// Gives what an entry is, unless it is a file.
pub fn form_of(keys: &FileEntry) -> Option<Form> {
    if keys.folder.get() {
        let mode = keys.mode.value().copied().unwrap_or(0o755);
        return Some(Form::Folder { mode });
    }
    let target = keys.link.value()?.clone();
    Some(Form::Link { target })
}

pub fn render(renderer: &mut Renderer, entry: &Named<FileEntry>, form: Form) {
    let keys = &entry.value;
    let fault = match &form {
        Form::Folder { mode } => folder_fault(entry, *mode),
        Form::Link { target } => link_fault(entry, target),
    };
    renderer.findings.extend(fault);
    let restarts = keys.restart.items().iter();
    let special = Special {
        is_staged: keys.staged.get(),
        restarts: restarts.map(|unit| unit.value.clone()).collect(),
        origin: Some(entry.name_span.clone()),
        ..Special::new(form)
    };
    renderer.add_special(&entry.name, special);
}

/// Reports the first of these keys that is set, although this form has no use for it.
fn unused_key(
    entry: &Named<FileEntry>,
    form: &str,
    keys: [(&str, Option<&Span>); 2],
) -> Option<Finding> {
    let (key, span) = keys
        .into_iter()
        .find_map(|(key, span)| Some((key, span?)))?;
    let message = format!(
        "{} is a {form}, which cannot have `{key}`",
        quoted(&entry.name)
    );
    let help = "remove it, or set it to `null` if it is inherited";
    Some(CONFLICTING_SETTINGS.at(span, message).with_help(help))
}

fn folder_fault(entry: &Named<FileEntry>, mode: u32) -> Option<Finding> {
    const STICKY: u32 = 0o1000;
    let keys = &entry.value;
    let unused = [
        ("secret", keys.secret.span_if_on()),
        ("staged", keys.staged.span_if_on()),
    ];
    if let Some(finding) = unused_key(entry, "folder", unused) {
        return Some(finding);
    }
    if mode & 0o700 != 0o700 {
        let name = quoted(&entry.name);
        let message = format!("the folder {name} has mode {mode:04o}, which keeps its owner out");
        let finding = BAD_VALUE.finding(message).at(keys.mode.span());
        return Some(finding.with_help("a folder's mode starts with 7, as in 755 or 700"));
    }
    // With the sticky bit, a folder that all may write to is as safe as /tmp.
    if mode & STICKY != 0 {
        return None;
    }
    suspect_mode(entry, false)
}

fn link_fault(entry: &Named<FileEntry>, target: &str) -> Option<Finding> {
    let keys = &entry.value;
    let path = Path::new(&*entry.name);
    if normalize(&path.with_file_name(target)).starts_with(path) {
        let message = format!("the link {} leads to itself", quoted(&entry.name));
        let finding = BAD_VALUE.finding(message).at(keys.link.span());
        return Some(finding.with_help("a relative target starts at the link's own folder"));
    }
    let unused = [
        ("secret", keys.secret.span_if_on()),
        ("mode", keys.mode.span()),
    ];
    unused_key(entry, "link", unused)
}
