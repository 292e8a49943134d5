//! One host, with its merged settings typed.

use std::ops::Deref;
use std::sync::Arc;

use super::key::Keys;
use super::keys::Settings;
use super::keys::cluster::Join;
use super::keys::kubeadm::Role;
use super::reader::Reader;
use super::tags::Resolved;
use super::{HostEntry, ineffective};
use crate::base::source::Span;
use crate::catalog::Catalog;
use crate::catalog::tool::Tool;
use crate::diagnostic::{Finding, rules};
use crate::profile::form::Named;
use crate::syntax::yaml::Tree;

rules! {
    MISSING_SETTING = "missing-setting", Blocking,
        "Every host needs `version`, and some settings need others.",
        "add the setting";
    CONFLICTING_SETTINGS = "conflicting-settings", Blocking,
        "Two settings say different things about one matter, or cannot work together.",
        "keep one of the two";
}

pub struct Host {
    pub name: Arc<str>,
    /// Where the host is named.
    pub span: Span,
    settings: Box<Settings>,
}

/// A host's keys read as its own fields, as in `host.reserved.enforce`.
impl Deref for Host {
    type Target = Settings;

    fn deref(&self) -> &Settings {
        &self.settings
    }
}

impl Host {
    /// Merges a host's layers and types them. `command_line` is the layers of `--set` and its kin.
    /// Gives nothing without a usable version or with a template that fails, since no more can be judged then.
    pub fn read(
        entry: &HostEntry,
        command_line: &[Tree],
        findings: &mut Vec<Finding>,
    ) -> Option<Self> {
        let Resolved { merged, is_whole } = entry.resolve(command_line, findings);
        if !is_whole {
            return None;
        }
        if merged.get("version").is_none() {
            findings.push(missing_version(entry));
        }
        let settings = Settings::read(Some(&merged), &mut Reader::new(entry, &merged, findings))?;
        let host = Self {
            name: Arc::clone(&entry.name),
            span: entry.span.clone(),
            settings: Box::new(settings),
        };
        ineffective::check_layers(entry, &merged, findings);
        ineffective::check_host(&host, findings);
        Some(host)
    }

    pub fn catalog(&self) -> &'static Catalog {
        Catalog::of(self.version.value.minor)
    }

    /// Finds an entry of `flags` by the flag's name, without its dashes.
    pub fn flag(&self, name: &str) -> Option<&Named<Tree>> {
        self.flags.items().iter().find(|flag| &*flag.name == name)
    }

    /// Gives the name that the node registers under, unless that is left to the machine.
    pub fn registered_name(&self) -> Option<&str> {
        let by_flag = || self.flag("hostname-override")?.value.text();
        let name = self.node_name.text().or_else(by_flag).unwrap_or(&self.name);
        (name != "auto").then_some(name)
    }

    /// Gives the node's role, if nodepack writes kubeadm's config for it.
    pub fn kubeadm_role(&self) -> Option<Role> {
        Some(self.kubeadm.value()?.role.get())
    }

    /// Says whether nodepack writes the file with which kubeadm joins an existing cluster.
    pub fn joins_with_kubeadm_config(&self) -> bool {
        self.join.get() == Join::Kubeadm
            && matches!(self.kubeadm_role(), Some(Role::Worker | Role::ControlPlane))
    }

    /// Says whether the host's own package holds this tool.
    pub fn embeds(&self, tool: Tool) -> bool {
        self.package.embed_binaries.get() && self.binaries.of(tool).is_set()
    }
}

fn missing_version(entry: &HostEntry) -> Finding {
    let own_layer = entry.chain.layers.last();
    let first_key = own_layer.and_then(|layer| layer.entries().first());
    let place = first_key.map_or(&entry.span, |first| &first.key_span);
    MISSING_SETTING
        .at(place, "version is not set")
        .with_help("add the kubelet's version, as in `version: 1.36.3`")
}
