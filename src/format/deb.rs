//! The DEB format: an `ar` archive of a version, the control files and the data.

use std::collections::BTreeMap;
use std::io::{self, BufRead, Write};
use std::sync::Arc;

use anyhow::Context;

use super::Package;
use super::archive::{Archive, Precompressed};
use super::gzip::Stream;
use super::relation;
use crate::tree::content::Content;
use crate::tree::file::File;
use crate::tree::special::Form;

pub(super) const MAGIC: &[u8] = b"!<arch>\n";

/// What a DEB's control archive holds beyond the metadata that every package has.
#[derive(Clone, Default)]
pub struct Control {
    pub postinst: Option<Arc<Content>>,
    pub prerm: Option<Arc<Content>>,
    pub postrm: Option<Arc<Content>>,
    /// Fields of the package's own, which dpkg and a repository's index pass on.
    pub fields: Vec<Field>,
}

/// One line of the control file. It is left out if its value is empty.
#[derive(Clone)]
pub struct Field {
    pub name: &'static str,
    pub value: String,
}

enum Entry<'a> {
    Folder,
    File(&'a File),
    Special(&'a Form),
}

pub(super) fn write(
    package: &Package,
    control: &Control,
    time: u32,
    precompressed: &Precompressed,
    out: &mut dyn Write,
) -> io::Result<()> {
    let mut data = Archive::new(time, precompressed);
    // As dpkg-gencontrol counts: a file's size rounded up, and one for anything else.
    let mut kibibytes = 0;
    for (path, entry) in entries(package) {
        match entry {
            Entry::Folder => {
                data.folder(&format!(".{path}"))?;
                kibibytes += 1;
            }
            Entry::Special(form) => {
                data.special(&format!(".{path}"), form)?;
                kibibytes += 1;
            }
            Entry::File(file) => {
                data.file(&format!(".{path}"), file.mode, &file.content)?;
                kibibytes += file.content.size().div_ceil(1024);
            }
        }
    }

    let mut metadata = Archive::new(time, precompressed);
    metadata.folder("./")?;
    let mut add_text = |name, text: String| metadata.file(name, 0o644, &Content::own(text));
    add_text("./control", control_file(package, control, kibibytes))?;
    add_text("./md5sums", md5sums(package, precompressed)?)?;
    if !package.editable.is_empty() {
        add_text("./conffiles", package.editable.join("\n") + "\n")?;
    }
    let scripts = [
        ("./postinst", &control.postinst),
        ("./prerm", &control.prerm),
        ("./postrm", &control.postrm),
    ];
    for (name, script) in scripts {
        if let Some(script) = script {
            metadata.file(name, 0o755, script)?;
        }
    }

    out.write_all(MAGIC)?;
    write_member_header("debian-binary", 4, time, out)?;
    out.write_all(b"2.0\n")?;
    write_member("control.tar.gz", &metadata.finish()?, time, out)?;
    write_member("data.tar.gz", &data.finish()?, time, out)
}

/// Lists every file, and before it each folder above it. A folder's path ends in a slash.
fn entries(package: &Package) -> BTreeMap<String, Entry<'_>> {
    let mut entries = BTreeMap::new();
    let mut add_folders_of = |path: &str| {
        for (end, _) in path.rmatch_indices('/') {
            let known = entries.insert(path[..=end].to_owned(), Entry::Folder);
            if known.is_some() {
                break;
            }
        }
    };
    for folder in &package.folders {
        add_folders_of(&format!("{folder}/"));
    }
    let specials = &package.bundle.specials;
    for path in package.bundle.files.keys().chain(specials.keys()) {
        add_folders_of(path);
    }
    for (path, special) in specials {
        let name = match special.form {
            Form::Folder { .. } => format!("{path}/"),
            Form::Link { .. } => path.clone(),
        };
        entries.insert(name, Entry::Special(&special.form));
    }
    for (path, file) in &package.bundle.files {
        entries.insert(path.clone(), Entry::File(file));
    }
    entries
}

/// Lists the digests that `dpkg --verify` checks. dpkg keeps those of editable files itself. Any user
/// of the machine can read the list, and could test guesses against a secret file's digest.
fn md5sums(package: &Package, precompressed: &Precompressed) -> io::Result<String> {
    let mut text = String::new();
    for (path, file) in &package.bundle.files {
        if package.editable.contains(&path.as_str()) || file.secrecy.holds_secrets() {
            continue;
        }
        let digest = hex::encode(precompressed.md5(&file.content)?);
        text.extend([&digest, "  ", path.trim_start_matches('/'), "\n"]);
    }
    Ok(text)
}

fn control_file(package: &Package, control: &Control, kibibytes: u64) -> String {
    let mut text = String::new();
    let mut add = |name: &str, value: &str| {
        if !value.is_empty() {
            text.extend([name, ": ", value, "\n"]);
        }
    };
    add("Package", &package.name);
    add(
        "Version",
        &format!("{}-{}", package.version, package.revision),
    );
    add("Architecture", package.arch.deb);
    add("Maintainer", &package.maintainer);
    add("Installed-Size", &kibibytes.to_string());
    add("Depends", &relation::debian_list(&package.depends));
    add("Conflicts", &relation::joined(&package.conflicts, ", "));
    add("Replaces", &relation::joined(&package.replaces, ", "));
    add("Provides", &relation::joined(&package.provides, ", "));
    add("Section", "admin");
    add("Priority", "optional");
    for field in &control.fields {
        add(field.name, &field.value);
    }
    add("Description", &package.summary);
    for line in package.description.lines() {
        text.extend([" ", line, "\n"]);
    }
    text
}

/// The ar crate wants one reader for a member, and ours is streamed in pieces.
fn write_member_header(name: &str, size: u64, time: u32, out: &mut dyn Write) -> io::Result<()> {
    let (owner, group, mode) = (0, 0, "100644");
    let header = format!("{name:<16}{time:<12}{owner:<6}{group:<6}{mode:<8}{size:<10}`\n");
    out.write_all(header.as_bytes())
}

fn write_member(name: &str, stream: &Stream, time: u32, out: &mut dyn Write) -> io::Result<()> {
    write_member_header(name, stream.size(), time, out)?;
    stream.write_to(out)?;
    // Members start at even offsets.
    if stream.size() % 2 == 1 {
        out.write_all(b"\n")?;
    }
    Ok(())
}

/// One file of the `ar` archive.
pub(super) struct Member {
    pub name: String,
    pub size: u64,
}

/// Reads the next member's header, if there is one. The ar crate also reads the tables of long
/// names, which no DEB has, and panics on a damaged one.
pub(super) fn read_member_header(input: &mut impl BufRead) -> anyhow::Result<Option<Member>> {
    if input.fill_buf()?.is_empty() {
        return Ok(None);
    }
    let mut header = [0; 60];
    input.read_exact(&mut header).context("it is cut off")?;
    let name = String::from_utf8_lossy(&header[..16]);
    let size = String::from_utf8_lossy(&header[48..58]).trim().parse().ok();
    Ok(Some(Member {
        // GNU's ar ends a name with a slash.
        name: name.trim_end().trim_end_matches('/').to_owned(),
        size: size.context("the header of one of its members is damaged")?,
    }))
}
