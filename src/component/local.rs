//! What rendering takes from outside the profiles: local files, secrets and the time.
//! Each file is read once, however many hosts name it.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::files::Loaded;
use time::Date;

use crate::base::ambient::Ambient;
use crate::base::limits;
use crate::base::memo::Memo;
use crate::base::secret::Secrecy;
use crate::base::source::{Source, Spanned};
use crate::diagnostic::Finding;
use crate::pki::inspect;
use crate::profile::discover::UNREADABLE_FILE;
use crate::template::Templates;
use crate::tree::content::Content;
use crate::tree::workspace::{Disk, Workspace};

/// A folder of templates, with the faults of its files.
#[derive(Clone)]
struct TemplateFolder {
    templates: Arc<Templates>,
    faults: Vec<Finding>,
}

/// The files below a folder, or nothing for a path that is no folder. The error is a cause.
type Listing = Result<Option<Arc<[String]>>, String>;

pub struct LocalInputs<'a> {
    workspace: &'a dyn Workspace,
    pub now: i64,
    pub today: Date,
    variable: fn(&str) -> Option<String>,
    authorities: Memo<PathBuf, Result<Arc<Content>, String>>,
    copies: Memo<PathBuf, Result<Loaded, String>>,
    listings: Memo<PathBuf, Listing>,
    sources: Memo<(PathBuf, Secrecy), Result<Arc<Source>, String>>,
    templates: Memo<PathBuf, TemplateFolder>,
    built_in: Arc<Templates>,
}

pub fn unreadable(key: &str, path: &Spanned<PathBuf>, cause: &str) -> Finding {
    let shown = path.value.display();
    let message = format!("{key} names {shown}, which cannot be read: {cause}");
    UNREADABLE_FILE.at(&path.span, message)
}

impl<'a> LocalInputs<'a> {
    pub fn new(workspace: &'a dyn Workspace, ambient: Ambient) -> Self {
        Self {
            workspace,
            now: ambient.now,
            today: ambient.today,
            variable: ambient.variable,
            authorities: Memo::new(),
            copies: Memo::new(),
            listings: Memo::new(),
            sources: Memo::new(),
            templates: Memo::new(),
            built_in: Arc::new(Templates::new(Vec::new(), &mut Vec::new())),
        }
    }

    pub fn variable(&self, name: &str) -> Option<String> {
        (self.variable)(name)
    }

    /// Reads a file from disk where a git revision lacks it, as it does secrets.
    fn read(&self, path: &Path, limit: usize) -> io::Result<Vec<u8>> {
        let tracked = self.workspace.read(path, limit);
        tracked.or_else(|_| Disk.read(path, limit))
    }

    /// Reads a file's bytes as they are.
    pub fn copy(&self, path: &Path) -> Result<Loaded, String> {
        self.copies.get(path.into(), || {
            let bytes = self.read(path, limits::COPIED_FILE_BYTES);
            let bytes = bytes.map_err(|error| error.to_string())?;
            Ok(Loaded::of(Content::shared(bytes)))
        })
    }

    /// Lists the files below a folder by their paths within it, without the hidden ones.
    pub fn files_below(&self, folder: &Path) -> Listing {
        self.listings.get(folder.into(), || {
            if !self.workspace.is_folder(folder) {
                return Ok(None);
            }
            let paths = self
                .workspace
                .list(folder)
                .map_err(|error| error.to_string())?;
            if paths.is_empty() {
                return Err("the folder holds no file; `folder: true` makes an empty one".into());
            }
            if paths.len() > limits::COPIED_FOLDER_FILES {
                let limit = limits::COPIED_FOLDER_FILES;
                return Err(format!(
                    "the folder holds more than the limit of {limit} files"
                ));
            }
            let name = |path: &PathBuf| {
                path.strip_prefix(folder)
                    .unwrap_or(path)
                    .display()
                    .to_string()
            };
            Ok(Some(paths.iter().map(name).collect()))
        })
    }

    pub fn source(&self, path: &Path, secrecy: Secrecy) -> Result<Arc<Source>, String> {
        self.sources.get((path.into(), secrecy), || {
            let bytes = self.workspace.read(path, limits::TEXT_BYTES);
            Source::decode_with(path, &bytes.map_err(|error| error.to_string())?, secrecy)
        })
    }

    /// Reads a PEM file or a token, without the white space that editors and pasting add, which
    /// Go's PEM reader may refuse.
    pub fn credential(&self, path: &Path) -> io::Result<String> {
        let bytes = self.read(path, limits::TEXT_BYTES)?;
        let source = Source::decode(path, &bytes).map_err(io::Error::other)?;
        // `cat` joins two blocks on one line if the first file lacks a final newline.
        let text = source.text.replace("----------BEGIN", "-----\n-----BEGIN");
        let lines = text.split(['\r', '\n']).map(str::trim);
        let lines = lines.filter(|line| !line.is_empty());
        Ok(lines.flat_map(|line| [line, "\n"]).collect())
    }

    /// Reads and checks a CA's certificates. The error continues "the file, which …".
    pub fn authority(&self, path: &Path) -> Result<Arc<Content>, String> {
        self.authorities.get(path.into(), || {
            let text = self.credential(path);
            let text = text.map_err(|error| format!("cannot be read: {error}"))?;
            inspect::check_authority(&text, self.now)?;
            Ok(Content::shared(text))
        })
    }

    /// Gives the built-in templates, with those of a profile's folder in their place.
    pub fn templates(
        &self,
        folder: Option<&Spanned<PathBuf>>,
        findings: &mut Vec<Finding>,
    ) -> Arc<Templates> {
        let Some(folder) = folder else {
            return Arc::clone(&self.built_in);
        };
        let loaded = self.templates.get(folder.value.clone(), || {
            let mut faults = Vec::new();
            let sources = self.folder_sources(folder, &mut faults);
            let templates = Arc::new(Templates::new(sources, &mut faults));
            TemplateFolder { templates, faults }
        });
        findings.extend(loaded.faults);
        loaded.templates
    }

    /// Reads each file of a folder, and gives it under its path within the folder.
    fn folder_sources(
        &self,
        folder: &Spanned<PathBuf>,
        faults: &mut Vec<Finding>,
    ) -> Vec<(String, Arc<Source>)> {
        let paths = match self.workspace.list(&folder.value) {
            Ok(paths) if self.workspace.is_folder(&folder.value) => paths,
            _ => {
                faults.push(unreadable("templates", folder, "it is not a folder"));
                return Vec::new();
            }
        };
        let mut sources = Vec::new();
        for path in paths {
            match self.source(&path, Secrecy::Public) {
                Ok(source) => {
                    let name = path.strip_prefix(&folder.value).unwrap_or(&path);
                    sources.push((name.display().to_string(), source));
                }
                Err(cause) => {
                    let path = Spanned::new(path, &folder.span);
                    faults.push(unreadable("templates", &path, &cause));
                }
            }
        }
        sources
    }
}
