//! What a package is beside its rendered files: its name, its relations and its binaries.

use std::collections::BTreeSet;

use super::files::FilePair;
use super::snapshot::{Provenance, Snapshot};
use super::specials;
use super::{Area, Change};
use crate::binaries::at_hand::LocalBinaries;
use crate::binaries::{BinarySpec, Location};
use crate::catalog::tool::Tool;
use crate::compile::Compiled;
use crate::component::action::{self, Action};
use crate::package::manifest::{Manifest, Metadata};
use crate::profile::revision::Revision;
use crate::tree::content::Content;
use crate::tree::file::{File, Kind, Owner};

/// A value that is absent is not known to this kind of side.
pub struct Packaging {
    name: String,
    revision: Revision,
    arch: String,
    cgroup_version: u8,
    metadata: Metadata,
    /// Whether an earlier nodepack built it, whose own dependencies were others.
    is_of_first_format: bool,
    formats: Option<String>,
    binaries: Option<String>,
    /// The one among them that the kubelet restarts for.
    kubelet_binary: Option<String>,
    embeds_binaries: Option<bool>,
    /// Where the embedded programs lie that are not at hand. A final slash stands for a folder.
    unseen_programs: Vec<String>,
}

impl Packaging {
    pub fn of_manifest(manifest: Manifest) -> Self {
        Self {
            name: manifest.identity.package,
            revision: Revision::Fixed(manifest.revision),
            arch: manifest.identity.arch,
            cgroup_version: manifest.preflight.cgroup_version,
            metadata: manifest.metadata,
            is_of_first_format: manifest.format == 1,
            formats: None,
            binaries: None,
            kubelet_binary: None,
            embeds_binaries: None,
            unseen_programs: Vec::new(),
        }
    }

    /// Also adds the embedded programs to the bundle, as far as their digests are known.
    pub fn of_profile(compiled: &mut Compiled, binaries: &LocalBinaries) -> Self {
        let metadata = Metadata::of(compiled);
        let Compiled {
            host,
            bundle,
            wanted,
            ..
        } = compiled;
        let mut unseen_programs = Vec::new();
        for spec in wanted.iter().filter(|spec| host.embeds(spec.tool)) {
            let path_of = |name: &str| spec.tool.program_path(name, &host.paths.kubelet);
            let Some(programs) = programs(spec, binaries) else {
                unseen_programs.push(path_of(if spec.tool == Tool::Cni {
                    ""
                } else {
                    spec.tool.name()
                }));
                continue;
            };
            for (name, mut file) in programs {
                file.owner = Owner::Binaries;
                if spec.tool == Tool::Kubelet {
                    file.kind = Kind::KubeletProgram;
                }
                bundle.files.entry(path_of(&name)).or_insert(file);
            }
        }
        let formats = host
            .package
            .chosen_formats()
            .into_iter()
            .map(|format| format.name());
        let kubelet = wanted.iter().find(|spec| spec.tool == Tool::Kubelet);
        let sources: Vec<String> = wanted.iter().map(|spec| describe(spec, binaries)).collect();
        Self {
            name: host.package.name.to_string(),
            revision: host.package.revision.get(),
            arch: host.arch.name.into(),
            cgroup_version: host.cgroup_version.number(),
            metadata,
            is_of_first_format: false,
            formats: Some(Vec::from_iter(formats.collect::<BTreeSet<_>>()).join(", ")),
            binaries: Some(sources.join(", ")),
            kubelet_binary: kubelet.map(|spec| describe(spec, binaries)),
            embeds_binaries: Some(host.package.embed_binaries.get()),
            unseen_programs,
        }
    }

    /// Says whether the package would have a program at this path whose content is not known.
    pub fn has_unseen_program(&self, path: &str) -> bool {
        let mut places = self.unseen_programs.iter();
        places.any(|place| path == place || (place.ends_with('/') && path.starts_with(place)))
    }
}

/// Gives a binary's programs by name: from a local file, or from the digest that a profile states.
fn programs(spec: &BinarySpec, binaries: &LocalBinaries) -> Option<Vec<(String, File)>> {
    if let Some(binary) = binaries.get(spec) {
        return Some(binary.files.clone());
    }
    // The digest of an archive says nothing of the programs in it.
    let is_program = spec.tool.is_part_of_kubernetes() && spec.url()?.ends_with(spec.tool.name());
    if !is_program {
        return None;
    }
    let digest = hex::decode(spec.sha256.as_ref()?).ok()?.try_into().ok()?;
    let file = File::new(Content::digest_only(0, digest), 0o755);
    Some(vec![(spec.tool.name().into(), file)])
}

fn describe(spec: &BinarySpec, binaries: &LocalBinaries) -> String {
    if let Some(digest) = &spec.sha256 {
        return format!("{spec} ({})", &digest[..12]);
    }
    let Location::File(path) = &spec.location else {
        return spec.to_string();
    };
    let name = path.file_name().unwrap_or_default().display();
    match binaries.get(spec) {
        Some(binary) => format!("{spec} ({name}, {})", &binary.digest()[..12]),
        None => format!("{spec} ({name})"),
    }
}

pub fn compare(old: &Snapshot, new: &Snapshot, files: &[FilePair], changes: &mut Vec<Change>) {
    let (Some(before), Some(after)) = (&old.packaging, &new.packaging) else {
        return;
    };
    let first = changes.len();
    let mut compare = |key: &str,
                       actions: &[Action],
                       value: &dyn Fn(&Packaging) -> Option<String>| {
        if let (Some(old), Some(new)) = (value(before), value(after))
            && old != new
        {
            let [old, new] = [&old, &new].map(|text| (!text.is_empty()).then_some(text.as_str()));
            changes.push(Change::of_values(
                Area::Package,
                format!("package.{key}"),
                old,
                new,
                actions,
            ));
        }
    };
    compare("name", &[], &|side| Some(side.name.clone()));
    compare("revision", &[], &|side| {
        Some(side.revision.number()?.to_string())
    });
    compare("arch", &[], &|side| Some(side.arch.clone()));
    compare("cgroupVersion", &[], &|side| {
        Some(side.cgroup_version.to_string())
    });
    compare("activate", &[], &|side| {
        Some(side.metadata.activation.name().into())
    });
    compare("maintainer", &[], &|side| side.metadata.maintainer.clone());
    compare("formats", &[], &|side| side.formats.clone());
    compare("embedBinaries", &[], &|side| {
        Some(side.embeds_binaries?.to_string())
    });
    let is_stated = before.metadata.states_depends || after.metadata.states_depends;
    if is_stated || before.is_of_first_format == after.is_of_first_format {
        compare("depends", &[], &|side| {
            Some(in_reading_order(side.metadata.depends.as_ref()?))
        });
    }
    if before.binaries.is_some() && after.binaries.is_some() {
        let restarts = before.kubelet_binary != after.kubelet_binary;
        let actions = if restarts { action::RESTART } else { &[] };
        compare("binaries", actions, &|side| side.binaries.clone());
    } else {
        let embedded =
            |side: &Packaging| Some(side.metadata.embedded_binaries.as_ref()?.join(", "));
        // An embedded kubelet is priced as a file.
        compare("binaries", &[], &embedded);
    }

    let content_differs = changes.len() > first
        || files.iter().any(FilePair::differs)
        || !specials::differences(Some(old), Some(new)).is_empty();
    let is_same_version = before.name == after.name
        && before.arch == after.arch
        && old.config().version.for_packages() == new.config().version.for_packages();
    if is_same_version {
        let revisions = [before.revision, after.revision];
        changes.extend(revision_warning(revisions, content_differs, new.provenance));
    }
}

/// Warns if the new package would not replace the old one, which has the same name and version.
fn revision_warning(
    revisions: [Revision; 2],
    content_differs: bool,
    new_side: Provenance,
) -> Option<Change> {
    let warning = |sentence: &str| Change::warning(Area::Package, sentence);
    match revisions {
        [Revision::Fixed(old), Revision::Fixed(new)] if old > new => Some(warning(
            "the package's revision goes down, so apt and dnf will not upgrade; raise package.revision",
        )),
        [Revision::Fixed(old), Revision::Fixed(new)] if old == new && content_differs => {
            Some(Change {
                is_revision_reminder: true,
                ..warning(
                    "the package's content changes while its version and revision do not, \
                so apt and dnf will not upgrade; raise package.revision",
                )
            })
        }
        // A package has the number that `auto` gave it, so only a profile can have given `auto` up.
        [Revision::Auto, Revision::Fixed(_)] if new_side == Provenance::Profile => Some(warning(
            "package.revision is no longer `auto`, and apt and dnf will not upgrade unless it is \
            above the published one; `build --previous` checks that",
        )),
        // Under `auto`, `build` finds the right revision.
        _ => None,
    }
}

/// Spells dependencies by name, each lower bound before its upper one.
fn in_reading_order(depends: &[String]) -> String {
    let mut sorted: Vec<&str> = depends.iter().map(String::as_str).collect();
    sorted.sort_by_key(|relation| (relation.split(' ').next(), relation.contains("(<")));
    sorted.join(", ")
}
