//! Writes a bundle as cloud-init user data.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Serialize;

use super::Startup;
use crate::syntax::yaml;
use crate::tree::bundle::Bundle;
use crate::tree::file::File;
use crate::tree::special::Form;

#[derive(Serialize)]
struct UserData<'a> {
    write_files: Vec<WrittenFile<'a>>,
    runcmd: Vec<Vec<&'a str>>,
}

#[derive(Serialize)]
struct WrittenFile<'a> {
    path: &'a str,
    owner: &'a str,
    permissions: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    encoding: Option<&'a str>,
    content: String,
}

impl<'a> WrittenFile<'a> {
    /// Keeps ASCII readable, and encodes anything else.
    fn new(path: &'a str, file: &File) -> anyhow::Result<Self> {
        let (encoding, content) = match file.content.text() {
            Some(text) if text.is_ascii() => (None, text.to_owned()),
            _ => (
                Some("b64"),
                BASE64_STANDARD.encode(file.content.read_all()?),
            ),
        };
        Ok(Self {
            path,
            owner: "root:root",
            permissions: format!("{:04o}", file.mode),
            encoding,
            content,
        })
    }
}

/// Gives the commands that make the folders and links, since `write_files` has only files.
fn special_commands(bundle: &Bundle) -> Vec<Vec<String>> {
    let mut commands = Vec::new();
    let mut add = |words: &[&str]| commands.push(words.iter().map(ToString::to_string).collect());
    for (path, special) in &bundle.specials {
        match &special.form {
            Form::Folder { mode } => add(&["install", "-d", "-m", &format!("{mode:04o}"), path]),
            Form::Link { target } => {
                let folder = path.trim_end_matches(|character| character != '/');
                add(&["mkdir", "-p", folder]);
                add(&["ln", "-sfT", "--", target, path]);
            }
        }
    }
    commands
}

pub(super) fn render(bundle: &Bundle, startup: &Startup) -> anyhow::Result<String> {
    let mut write_files = Vec::new();
    for (path, file) in &bundle.files {
        write_files.push(WrittenFile::new(path, file)?);
    }
    let of_specials = special_commands(bundle);
    let mut runcmd: Vec<Vec<&str>> = of_specials
        .iter()
        .map(|command| command.iter().map(String::as_str).collect())
        .collect();
    runcmd.push(vec!["systemctl", "daemon-reload"]);
    for restart in &startup.restarted_first {
        runcmd.push(restart.command().into());
    }
    runcmd.push(vec!["systemctl", "enable", startup.service]);
    // This runs inside the boot, which a blocking start could wait for.
    runcmd.push(vec!["systemctl", "restart", "--no-block", startup.service]);

    let user_data = serde_json::to_value(UserData {
        write_files,
        runcmd,
    })?;
    let document = yaml::write::document(&user_data);
    Ok(format!("#cloud-config\n{document}"))
}
