//! containerd's settings and each registry's, in a form in which two nodes can be compared.

use std::collections::BTreeMap;

use super::config::Setting;
use super::files::top_level;
use super::hosts::{HostsFile, MIRRORS};
use super::load::REQUIRED_PLUGINS;
use super::{Containerd, REGISTRY_FOLDER};
use crate::catalog::containerd::names;
use crate::syntax::toml::{self, Entry, Path, Value};

pub type Meaning = BTreeMap<Path, Setting>;

/// What a mirror may be asked for unless it says otherwise (core/remotes/docker/config/hosts.go).
const ALL_CAPABILITIES: [&str; 3] = ["pull", "push", "resolve"];

impl Containerd {
    /// Lists the settings in effect by their names, or none if the config was not seen.
    ///
    /// With `is_effective`, what nodepack renders and a working node does not notice is evened out:
    /// that the CRI must start, imports, whose settings are listed in any case, and an idle registry folder.
    pub fn meaning(&self, is_effective: bool) -> Meaning {
        let Some(config) = self.config() else {
            return Meaning::new();
        };
        let mut settings = config.settings();
        if is_effective {
            let required = settings.get_mut(&Path::of(&[REQUIRED_PLUGINS]));
            if let Some(Value::Array(plugins)) = required.map(|setting| &mut setting.value) {
                plugins.retain(|plugin| plugin.as_str() != Some(names::CRI));
            }
            if let Some(folders) = settings.get_mut(&names::registry_folder())
                && self.is_as_good_as_the_usual_folder(folders.text())
            {
                folders.value = REGISTRY_FOLDER.into();
            }
        } else {
            // They may find files on the node that are not here.
            let main = self.files.iter().flat_map(|files| files.documents()).next();
            let imports = main.and_then(|document| top_level(document, "imports"));
            settings.extend(imports.map(|entry| (Path::of(&["imports"]), written(entry))));
        }
        settings
    }

    fn is_as_good_as_the_usual_folder(&self, folders: &str) -> bool {
        let is_usual = folders.is_empty() || folders.split(':').any(|it| it == REGISTRY_FOLDER);
        let mut files = self.registries.iter();
        is_usual && files.all(|file| file.is_in(folders) == file.is_in(REGISTRY_FOLDER))
    }
}

impl HostsFile {
    /// Says whether a `config_path` leads to it. A file whose place is not known is taken to be found.
    pub fn is_in(&self, folders: &str) -> bool {
        let Some(folder) = self
            .path
            .as_ref()
            .and_then(|path| path.rsplitn(3, '/').nth(2))
        else {
            return true;
        };
        folders
            .split(':')
            .any(|it| it.trim_end_matches('/') == folder)
    }

    /// Lists its values, with the order of its mirrors as one more. Defaults are left out.
    ///
    /// With `is_effective`, so is the right to push, which the CRI never uses.
    pub fn meaning(&self, is_effective: bool) -> Meaning {
        let mut meaning = Meaning::new();
        let entries = self.document.iter().flat_map(|document| &document.entries);
        for (path, entry) in entries.filter(|(_, entry)| !toml::is_zero(&entry.value)) {
            let mut setting = written(entry);
            match (path.name(), &entry.value) {
                (_, Value::Table(_)) => continue,
                ("capabilities", listed) => {
                    let mut listed: Vec<String> =
                        toml::texts(listed).map(str::to_lowercase).collect();
                    listed.sort();
                    listed.dedup();
                    let matters = |name: &str| !is_effective || name != "push";
                    listed.retain(|name| matters(name));
                    if listed
                        .iter()
                        .eq(ALL_CAPABILITIES.into_iter().filter(|name| matters(name)))
                    {
                        continue;
                    }
                    setting.value = listed.into();
                }
                // One file may be named by itself or in a list.
                ("ca", Value::Array(files)) if files.len() == 1 => setting.value = files[0].clone(),
                _ => {}
            }
            meaning.insert(path.clone(), setting);
        }
        let mut mirrors = self.endpoints();
        mirrors.retain(|endpoint| endpoint.is_mirror());
        if let Some(first) = mirrors.first().and_then(|mirror| mirror.entry) {
            let urls: Vec<&str> = mirrors.iter().map(|mirror| mirror.url).collect();
            let value = urls.into();
            meaning.insert(
                Path::of(&[MIRRORS]),
                Setting {
                    value,
                    ..written(first)
                },
            );
        }
        meaning
    }
}

fn written(entry: &Entry) -> Setting {
    Setting {
        value: entry.value.clone(),
        span: Some(entry.span.clone()),
    }
}
