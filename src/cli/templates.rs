//! `nodepack templates`.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::ensure;

use super::{Status, console};
use crate::base::atomic::{self, NewFile};
use crate::template::built_in::{self, BuiltIn};

#[derive(clap::Args)]
pub struct Arguments {
    /// Print these templates, or with --output write only these
    #[arg(value_name = "NAME", value_parser = by_name)]
    chosen: Vec<&'static BuiltIn>,
    /// Write them to this folder, to start from
    #[arg(short, long, value_name = "DIR")]
    output: Option<PathBuf>,
    /// Replace files that were edited
    #[arg(long, requires = "output")]
    force: bool,
}

fn by_name(name: &str) -> Result<&'static BuiltIn, String> {
    built_in::named(name).ok_or_else(|| {
        let names: Vec<&str> = built_in::ALL.iter().map(|template| template.name).collect();
        format!("the built-in templates are {}", names.join(", "))
    })
}

pub fn run(arguments: &Arguments) -> anyhow::Result<Status> {
    let chosen = &arguments.chosen;
    match &arguments.output {
        Some(folder) => write(folder, arguments)?,
        None if chosen.is_empty() => console::print(&listing())?,
        None => console::print(
            &chosen
                .iter()
                .map(|template| template.text)
                .collect::<String>(),
        )?,
    }
    Ok(Status::Clean)
}

fn listing() -> String {
    let row = |name: &str, purpose: &str, blocks: &str| format!("{name:21}{purpose:42}{blocks}\n");
    let rows = built_in::ALL
        .iter()
        .map(|template| row(template.name, template.purpose, &template.blocks.join(", ")));
    row("TEMPLATE", "RENDERS", "BLOCKS") + &rows.collect::<String>()
}

fn write(folder: &Path, arguments: &Arguments) -> anyhow::Result<()> {
    let is_chosen = |template: &&BuiltIn| {
        let chosen = &arguments.chosen;
        chosen.is_empty() || chosen.iter().any(|one| one.name == template.name)
    };
    let mut files = Vec::new();
    for template in built_in::ALL.iter().filter(is_chosen) {
        let path = folder.join(format!("{}.j2", template.name));
        refuse_rival(&path, template)?;
        let is_there =
            path.is_file() && fs::read(&path).is_ok_and(|found| found == template.text.as_bytes());
        if !is_there {
            files.push(NewFile {
                path,
                mode: 0o644,
                text: template.text.into(),
            });
        }
    }
    if files.is_empty() {
        return console::print(&format!("{} is up to date\n", folder.display()));
    }
    let advice = "it differs from the built-in template, and --force replaces it";
    atomic::create_files(&files, arguments.force, advice)?;
    console::print_written(&files)?;
    console::print(
        "Keep those that you edit, and name their folder under `templates` in a profile.\n",
    )
}

/// A new file could take the place of the user's own, if that has another ending.
fn refuse_rival(path: &Path, template: &BuiltIn) -> anyhow::Result<()> {
    for ending in built_in::ENDINGS.into_iter().chain([""]) {
        let rival = path.with_file_name(format!("{}{ending}", template.name));
        ensure!(
            rival == path || !rival.exists(),
            "{} already replaces that template, and nothing was written; choose another folder",
            rival.display()
        );
    }
    Ok(())
}
