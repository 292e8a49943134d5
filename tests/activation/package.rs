//! Tarballs that nodepack builds for the simulated machine, held in memory.

use std::collections::BTreeMap;
use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use flate2::read::MultiGzDecoder;

use crate::{NODEPACK, suite};

#[derive(PartialEq)]
pub struct File {
    pub content: Vec<u8>,
    pub mode: u32,
    pub modified: SystemTime,
}

pub struct Package {
    /// As `status` spells it.
    pub revision: String,
    pub profile: PathBuf,
    /// By their absolute paths, in the order in which tar writes them.
    pub files: BTreeMap<String, File>,
}

impl Package {
    /// Builds a revision in `folder`. `settings` are profile lines, which go on top of `base.yaml`.
    pub fn build(folder: &Path, number: usize, settings: &str) -> Self {
        let profile = folder.join(format!("{number}.yaml"));
        let layer = folder.join(format!("{number}-settings.yaml"));
        let base = suite("base.yaml");
        fs::write(&layer, format!("extends: {}\n{settings}\n", base.display())).unwrap();
        let package = format!("package: {{revision: {number}, formats: [tar]}}");
        let text = format!(
            "extends: {}\n{package}\nhosts: {{node1: }}\n",
            layer.display()
        );
        fs::write(&profile, text).unwrap();

        let output = folder.join(number.to_string());
        let mut build = Command::new(NODEPACK);
        let built = build
            .arg("build")
            .arg(&profile)
            .arg("-o")
            .arg(&output)
            .output()
            .unwrap();
        assert!(
            built.status.success(),
            "{}",
            String::from_utf8_lossy(&built.stderr)
        );
        let mut paths = fs::read_dir(&output)
            .unwrap()
            .map(|entry| entry.unwrap().path());
        let is_ours = |path: &PathBuf| path.to_string_lossy().contains("/kubelet-node-node1_");
        Self {
            revision: format!("1.34.3-{number}"),
            profile,
            files: read_tarball(&paths.find(is_ours).unwrap()),
        }
    }

    /// Gives the content that the package has for a path of the node, wherever it carries it.
    pub fn content(&self, path: &str) -> Option<&[u8]> {
        let staged = format!("/usr/share/kubelet-node/staged{path}");
        let file = self.files.get(path).or(self.files.get(&staged))?;
        Some(&file.content)
    }
}

pub fn read_tarball(path: &Path) -> BTreeMap<String, File> {
    let mut archive = tar::Archive::new(MultiGzDecoder::new(fs::File::open(path).unwrap()));
    let mut files = BTreeMap::new();
    for entry in archive.entries().unwrap() {
        let mut entry = entry.unwrap();
        let mut content = Vec::new();
        entry.read_to_end(&mut content).unwrap();
        let mode = entry.header().mode().unwrap();
        let modified = UNIX_EPOCH + Duration::from_secs(entry.header().mtime().unwrap());
        let path = entry.path().unwrap().to_string_lossy().into_owned();
        files.insert(
            format!("/{}", path.trim_start_matches("./")),
            File {
                content,
                mode,
                modified,
            },
        );
    }
    files
}
