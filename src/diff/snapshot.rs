//! One node's state, from whichever kind of side it came.

use super::packaging::Packaging;
use crate::binaries::at_hand::LocalBinaries;
use crate::compile::Compiled;
use crate::component::NodeState;
use crate::component::kubelet::allocatable::Machine;
use crate::component::kubelet::config::{Config, MainFile};

use crate::tree::bundle::Bundle;

#[derive(Clone, Copy, PartialEq)]
pub enum Provenance {
    Profile,
    /// A rendered tree, or a node's own files.
    Tree,
    /// A tree in git, which keeps no modes.
    TrackedTree,
    Package,
    /// A config file alone, which says nothing of flags.
    ConfigFile,
    /// Files with a unit or flags among them, whose places on the node are not known.
    LooseFiles,
    /// containerd's files alone.
    RuntimeFiles,
    /// What a running kubelet reports.
    Configz,
    /// Some settings in another tool's document.
    Fragment,
}

pub struct Snapshot {
    pub provenance: Provenance,
    pub state: NodeState,
    /// Whether a config that is not here lies beneath, so that only what is set here is known.
    pub is_partial: bool,
    /// Whether a file or a script that may set anything could not be read, so that no default holds.
    pub has_unread: bool,
    /// Whether a minor alone was given, which stands for each of its patches.
    pub is_any_patch: bool,
    /// Absent where the files' places on the node are not known.
    pub files: Option<Bundle>,
    /// The text of a config that came alone.
    pub text: Option<String>,
    pub machine: Option<Machine>,
    pub packaging: Option<Packaging>,
}

impl Snapshot {
    pub fn new(provenance: Provenance, state: NodeState, files: Option<Bundle>) -> Self {
        let config = &state.kubelet.config;
        Self {
            provenance,
            is_partial: config.main_file == MainFile::Unseen,
            has_unread: false,
            is_any_patch: config.version.patch.is_none(),
            state,
            files,
            text: None,
            machine: None,
            packaging: None,
        }
    }

    pub fn of_profile(mut compiled: Compiled, binaries: &LocalBinaries) -> Self {
        let packaging = Packaging::of_profile(&mut compiled, binaries);
        let version = &compiled.host.version;
        Self {
            is_partial: compiled.host.delivery.get().has_foreign_base(),
            is_any_patch: version.value.patch.is_none() && version.span.source.is_argument(),
            machine: Some(Machine::of(&compiled.host)),
            packaging: Some(packaging),
            ..Self::new(Provenance::Profile, compiled.state, Some(compiled.bundle))
        }
    }

    pub fn config(&self) -> &Config {
        &self.state.kubelet.config
    }

    /// Says whether anything is known of its command line.
    pub fn knows_flags(&self) -> bool {
        !matches!(
            self.provenance,
            Provenance::ConfigFile | Provenance::Configz
        )
    }

    /// Says whether a setting that it leaves out has the kubelet's default, and not a tool's.
    pub fn knows_defaults(&self) -> bool {
        !(self.provenance == Provenance::Fragment && self.is_partial)
    }

    /// Says whether this setting may have a value that was not read.
    pub fn may_hide(&self, name: &str) -> bool {
        let config = self.config();
        let is_in_reach =
            !config.all_flags_known || (self.is_partial && config.catalog.field(name).is_some());
        self.has_unread && is_in_reach && config.explicit(name).is_none()
    }

    pub fn knows_modes(&self) -> bool {
        self.provenance != Provenance::TrackedTree
    }
}
