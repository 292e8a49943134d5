//! What the first-boot formats, or the clouds that pass them on, cannot carry.

use crate::diagnostic::{Finding, quoted, rules};
use crate::format::Format;
use crate::tree::bundle::Bundle;
use crate::tree::special::Form;

rules! {
    LARGE_USER_DATA = "large-user-data", Note,
        "Clouds limit user data. EC2 takes 16 KiB, which is the least.",
        "compress cloud-init's file with gzip, or keep the file elsewhere and pass a reference to it";
    MODE_NOT_CARRIED = "mode-not-carried", Warning,
        "Ignition's specification 3.3 has no setuid, setgid or sticky bit, so the file is written without it.",
        "remove the bit, or set it in a unit of your own";
}

const EC2_USER_DATA_BYTES: u64 = 16 << 10;

/// Judges a host's files for one format.
pub fn check(format: Format, bundle: &Bundle) -> Vec<Finding> {
    let mut findings = Vec::new();
    if !format.is_first_boot() {
        return findings;
    }
    // An entry has about this many bytes beside its path and content.
    let sizes = bundle.files.iter().map(|(path, file)| {
        let content = file.content.size();
        let is_plain =
            format == Format::CloudInit && file.content.text().is_some_and(str::is_ascii);
        80 + path.len() as u64 + if is_plain { content } else { content * 4 / 3 }
    });
    if sizes.sum::<u64>() > EC2_USER_DATA_BYTES {
        let message = format!(
            "the {} file is larger than the 16 KiB that EC2 takes as user data",
            format.name()
        );
        findings.push(LARGE_USER_DATA.finding(message));
    }
    let files = bundle.files.iter();
    let files = files.map(|(path, file)| (path, file.mode, &file.origin));
    let folders = bundle
        .specials
        .iter()
        .filter_map(|(path, special)| match special.form {
            Form::Folder { mode } => Some((path, mode, &special.origin)),
            Form::Link { .. } => None,
        });
    for (path, mode, origin) in files.chain(folders) {
        if format == Format::Ignition && mode > 0o777 {
            let message = format!(
                "{} has the mode {:o}, which Ignition writes as {:o}",
                quoted(path),
                mode,
                mode & 0o777
            );
            findings.push(MODE_NOT_CARRIED.finding(message).at(origin.as_ref()));
        }
    }
    findings
}
