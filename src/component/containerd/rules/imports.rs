//! Files that are imported and missing, and files that are there and not imported.

use super::Context;
use crate::base::limits;
use crate::catalog::containerd::Behaviour;
use crate::component::containerd::Containerd;
use crate::component::containerd::files::Import;
use crate::component::kubelet::installed::NOT_READ;
use crate::diagnostic::{Finding, Severity, quoted, rules};
use crate::syntax::toml::{NewSyntax, TOML_SYNTAX};

rules! {
    IMPORT_MISSING = "containerd-import-missing", Error,
        "containerd exits if a file that `imports` or `--config` names is missing. Only a pattern with `*` may match nothing.",
        "add the file, or take it out of the list", [Loss];
    NOT_IMPORTED = "containerd-not-imported", Warning,
        "containerd reads one config, and what its `imports` name. It reads no `conf.d` by itself, so a GPU or Kata installer's file is lost with that line.",
        "name the file in `imports`, by its whole path", [Loss];
}

pub(super) fn check(cx: &mut Context) {
    let files = cx.files;
    if files.is_cut_short {
        let limit = limits::IMPORTED_FILES;
        let message = format!(
            "imports names more than the limit of {limit} files, so the rest is not judged"
        );
        cx.report(
            NOT_READ
                .finding(message)
                .with_severity(Severity::Error)
                .with_help("import fewer files"),
        );
    }
    for file in cx
        .config
        .loaded
        .iter()
        .filter_map(|path| files.files.get(path))
    {
        for import in &file.imports {
            cx.findings.extend(import_fault(
                import,
                cx.config.catalog.has(Behaviour::GlobsBesideFile),
            ));
        }
    }
    if !cx.config.catalog.has(Behaviour::RefusesNewerToml) {
        for novelty in files.documents().flat_map(|document| &document.novelties) {
            let what = match novelty.syntax {
                NewSyntax::TrailingComma => "a comma before the closing brace",
                NewSyntax::LineBreak => "a line break between braces",
                NewSyntax::Escape => "this escape",
            };
            let message = format!(
                "{what} is TOML 1.1, on which containerd exits unless it was built with a newer parser than upstream's"
            );
            let finding = TOML_SYNTAX
                .at(&novelty.span, message)
                .with_help("write it as TOML 1.0");
            cx.report(finding.with_severity(Severity::Warning));
        }
    }
}

fn import_fault(import: &Import, globs_beside_file: bool) -> Option<Finding> {
    let written = || quoted(import.span.text());
    if import.target.pattern.is_some() {
        if globs_beside_file || !import.target.is_relative {
            return None;
        }
        let message = format!(
            "imports has the relative pattern {}, which containerd tries in its working directory and not beside this file",
            written()
        );
        return Some(NOT_IMPORTED.at(&import.span, message));
    }
    if !import.found.is_empty() {
        return None;
    }
    Some(if import.is_all_seen {
        let message = format!(
            "imports names {}, which is missing, so containerd exits",
            written()
        );
        IMPORT_MISSING.at(&import.span, message)
    } else {
        let message = format!(
            "imports names {}, which is not among the files; containerd exits if the node lacks it",
            written()
        );
        NOT_READ
            .at(&import.span, message)
            .with_help("give that file too")
    })
}

pub(super) fn check_strays(containerd: &Containerd, findings: &mut Vec<Finding>) {
    let main = containerd.files.as_ref().and_then(|files| files.start());
    for start in containerd.strays.iter().filter_map(|stray| stray.start()) {
        let message = format!(
            "containerd never reads {}, since no `imports` names it",
            start.source.name
        );
        findings.push(
            NOT_IMPORTED
                .at(&start, message)
                .also(main.as_ref(), "the config that it reads"),
        );
    }
}
