//! containerd's unit, and who may read the secrets in its files.

use super::imports::IMPORT_MISSING;
use crate::base::source::Span;
use crate::catalog::containerd::{Behaviour, Catalog};
use crate::component::containerd::Containerd;
use crate::diagnostic::{Finding, Severity, quoted, rules};
use crate::syntax::systemd::{UNKNOWN, service};

rules! {
    OPEN_FILES = "containerd-open-files", Warning,
        "Containers inherit containerd's limit of open files. The unit of 2.x no longer raises it, so they get systemd's soft limit of 1024, and busy servers fail with \"too many open files\".",
        "set `LimitNOFILE=1048576` in a drop-in of containerd.service";
    OPEN_SECRET = "containerd-open-secret", Warning,
        "Any user of the node, and any pod that mounts the folder, can read a registry's login or a proxy's password in such a file.",
        "give the file mode 600; in a profile, set `secret: true` on it";
}

pub(super) fn check(containerd: &Containerd, findings: &mut Vec<Finding>) {
    findings.extend(containerd.unit.faults.iter().cloned());
    findings.extend(open_files(containerd));
    if let Some(flag) = containerd.unit.config_flag()
        && containerd.is_whole
        && containerd.files.is_none()
        && !flag.value.contains(UNKNOWN)
        && !flag.value.starts_with("/run/")
    {
        let message = format!(
            "--config names {}, which is missing, so containerd exits",
            quoted(&flag.value)
        );
        findings.push(
            IMPORT_MISSING
                .at(&flag.span, message)
                .with_help("add the file, or correct the path"),
        );
    }
    for (path, span) in containerd.secrets() {
        findings.extend(open_secret(containerd, path, span));
    }
}

fn open_secret(containerd: &Containerd, path: &str, span: &Span) -> Option<Finding> {
    let mode = containerd
        .modes
        .get(path)
        .filter(|mode| *mode & 0o004 != 0)?;
    let message = format!(
        "{path} holds a credential, but has mode {:04o}, so everyone may read it",
        mode & 0o7777
    );
    Some(OPEN_SECRET.at(span, message))
}

fn open_files(containerd: &Containerd) -> Option<Finding> {
    let unit = &containerd.unit;
    if !unit.is_whole || service::last_valid(&unit.directives, "LimitNOFILE").is_some() {
        return None;
    }
    let command = service::last_valid(&unit.directives, "ExecStart")?;
    // With a 2.x, it is likely that the node had the limit and lost it in an upgrade.
    let version = containerd.version.as_ref().map(|version| version.value);
    let is_new =
        version.is_some_and(|version| !Catalog::of(version).has(Behaviour::UnitRaisesOpenFiles));
    let finding = OPEN_FILES.at(
        &command.span,
        "containerd.service sets no LimitNOFILE, so containers may open only 1024 files",
    );
    Some(finding.with_severity(if is_new {
        Severity::Warning
    } else {
        Severity::Note
    }))
}
