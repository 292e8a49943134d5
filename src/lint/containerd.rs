//! containerd's version for `lint`, and its files where no kubelet's come with them.

use super::{Options, extent};

use crate::component::containerd::loose::LooseFiles;
use crate::component::containerd::{Containerd, rules};
use crate::component::kubelet::installed::Files;
use crate::diagnostic::Finding;
use crate::input::Holder;
use crate::input::read::OpenRoot;
use crate::tree::workspace::Disk;

/// Lets `--containerd-version` beat what the files say.
pub fn set_version(containerd: &mut Containerd, options: &Options) {
    if let Some(version) = options.containerd_version {
        containerd.set_version("--containerd-version", version);
    }
}

/// Judges a node that has only containerd's files and so needs no kubelet's version, and says how
/// much that was. Loose files are left to be judged with the kubelet where its version is known.
pub fn without_kubelet(
    holder: &Holder,
    has_version: bool,
    options: &Options,
    findings: &mut Vec<Finding>,
) -> Option<String> {
    let mut containerd = match holder {
        Holder::Files(files) if !has_version => {
            let sources: Vec<_> = files.iter().cloned().collect::<Result<_, _>>().ok()?;
            let own = LooseFiles::among(&sources);
            if !sources
                .iter()
                .all(|source| own.has_toml(source) || own.has_unit(source))
            {
                return None;
            }
            own.containerd()?
        }
        Holder::Root { folder, record } => {
            let root = OpenRoot::new(&Disk, folder, record.as_ref());
            let files = root.files();
            if !files.is_empty() {
                return None;
            }
            files.containerd()?
        }
        _ => return None,
    };
    set_version(&mut containerd, options);
    rules::check(&containerd, None, Some(options.today), findings);
    let mut parts = extent::of_containerd(&containerd);
    if parts.is_empty() {
        parts.push("the drop-ins of containerd's unit".into());
    }
    Some(format!(
        "Judged: {}. Not seen: the kubelet's files.",
        parts.join(", ")
    ))
}
