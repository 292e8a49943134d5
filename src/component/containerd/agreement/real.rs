//! Asks the real containerds, which `scripts/get-containerds` unpacks. Only `config` is ever run.

use std::collections::BTreeMap;
use std::path::{Path as FilePath, PathBuf};
use std::process::Command;
use std::{env, fs};

use super::generate::{FOLDER, MAIN};
use super::{Answer, Values, shown};
use crate::base::source::Source;
use crate::catalog::containerd::Version;
use crate::catalog::containerd::names::PLUGINS;
use crate::syntax::toml::{self, Path};

pub struct Real {
    program: PathBuf,
    pub version: Version,
    /// What `config default` prints.
    pub defaults: Values,
}

impl Real {
    pub fn all() -> Vec<Self> {
        let folder =
            env::var("CONTAINERDS").expect("CONTAINERDS names what scripts/get-containerds prints");
        let mut programs: Vec<PathBuf> = fs::read_dir(folder)
            .unwrap()
            .map(|entry| entry.unwrap().path().join("usr/bin/containerd"))
            .filter(|program| program.exists())
            .collect();
        programs.sort();
        assert_eq!(programs.len(), 3, "scripts/get-containerds unpacks three");
        programs.into_iter().map(Self::at).collect()
    }

    fn at(program: PathBuf) -> Self {
        let output = |arguments: &[&str]| {
            String::from_utf8(
                Command::new(&program)
                    .args(arguments)
                    .output()
                    .unwrap()
                    .stdout,
            )
            .unwrap()
        };
        Self {
            version: output(&["--version"])
                .split(' ')
                .nth(2)
                .unwrap()
                .parse()
                .unwrap(),
            defaults: values_of(&output(&["config", "default"])),
            program,
        }
    }

    pub fn answer(&self, files: &BTreeMap<&str, String>) -> Answer {
        let scratch = tempfile::tempdir().unwrap();
        let folder = scratch.path().join("containerd");
        fs::create_dir_all(folder.join("conf.d")).unwrap();
        for (path, text) in files {
            fs::write(
                folder.join(path),
                text.replace(FOLDER, folder.to_str().unwrap()),
            )
            .unwrap();
        }
        let mut values = self.dump(&folder.join(MAIN), scratch.path())?;
        // 2.x repeats the table of a plugin that it does not have or start, as it was written.
        let disabled = values.get(&Path::of(&["disabled_plugins"])).cloned();
        let is_started = |path: &Path| {
            self.defaults.contains_key(&path.prefix(2))
                && !(self.version.major > 1
                    && disabled
                        .iter()
                        .flat_map(toml::texts)
                        .any(|name| name == path.key(1)))
        };
        values.retain(|path, _| path.key(0) != PLUGINS || is_started(path));
        Some(shown(values))
    }

    fn dump(&self, config: &FilePath, working_directory: &FilePath) -> Option<Values> {
        let mut command = Command::new(&self.program);
        command.arg("--config").arg(config).args(["config", "dump"]);
        let output = command.current_dir(working_directory).output().unwrap();
        output
            .status
            .success()
            .then(|| values_of(&String::from_utf8(output.stdout).unwrap()))
    }
}

fn values_of(text: &str) -> Values {
    let entries = toml::read(&Source::new("dump", text)).unwrap().entries;
    entries
        .into_iter()
        .map(|(path, entry)| (path, entry.value))
        .collect()
}
