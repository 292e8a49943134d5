//! Where a node's own files beat its profile.

use super::host::Wanted;
use crate::base::secret::{HIDDEN, Secrecy};
use crate::base::source::Span;
use crate::catalog::value::{Origin, Setting, Value};
use crate::component::NodeState;
use crate::component::containerd::{self, Containerd};
use crate::component::kubelet::{compare, secrets};
use crate::syntax::systemd::service;
use crate::syntax::toml;

/// Something that the profile sets, and to which one of the node's own files gives another value.
pub struct Override {
    pub name: String,
    /// Both are fit to print. The node's is absent where it takes the value away.
    pub ours: String,
    pub theirs: Option<String>,
    pub place: Option<Span>,
    /// The check of `kubelet-node` under whose name a node may pass over it.
    pub check: &'static str,
}

/// Lists where the node's own files beat the profile. `actual` is read from both together.
pub fn find(wanted: &Wanted, actual: &NodeState) -> Vec<Override> {
    let mut found = of_kubelet(wanted, actual);
    found.extend(of_containerd(wanted, actual));
    found.extend(of_kernel(wanted, actual));
    found
}

fn of_kubelet(wanted: &Wanted, actual: &NodeState) -> Vec<Override> {
    let mut found = replaced_directives(wanted, actual);
    // Everything else follows from that.
    if !found.is_empty() {
        return found;
    }
    let config = &actual.kubelet.config;
    for &(name, ref ours) in &wanted.compiled.config().settings {
        // kubeadm leaves the taints of the join among its flags, and they count only while registering.
        let is_spent = name == "registerWithTaints";
        if is_spent || matches!(ours.origin, Origin::Kubelet) || config.faulty.contains(&name) {
            continue;
        }
        let theirs = config.in_effect(name);
        let Value::Map(entries) = &ours.value else {
            found.extend(differing(name, name, ours, theirs));
            continue;
        };
        for (key, ours) in entries {
            let entry = theirs.and_then(|theirs| theirs.map().get(key));
            if let Some(mut lost) = differing(name, &format!("{name}.{key}"), ours, entry) {
                lost.place = lost.place.or(theirs.and_then(Setting::span).cloned());
                found.push(lost);
            }
        }
    }
    found
}

fn differing(
    name: &str,
    label: &str,
    ours: &Setting,
    theirs: Option<&Setting>,
) -> Option<Override> {
    let is_same = match theirs {
        Some(theirs) => compare::same(name, ours, theirs),
        None => compare::meaning(name, ours).is_null(),
    };
    if is_same {
        return None;
    }
    let shown =
        |setting: &Setting| secrets::shown(label, setting, &setting.to_string()).into_owned();
    Some(Override {
        name: label.to_owned(),
        ours: shown(ours),
        theirs: theirs.map(shown),
        place: theirs.and_then(Setting::span).cloned(),
        check: match theirs.map(|setting| &setting.origin) {
            Some(Origin::File(_)) => "config-dir",
            _ => "flags",
        },
    })
}

/// Mirrors the check `drop-in` in `node/kubelet-node/overrides.sh`.
fn replaced_directives(wanted: &Wanted, actual: &NodeState) -> Vec<Override> {
    let mut found = Vec::new();
    for name in ["ExecStart", "Slice"] {
        let ours = service::last_valid(&wanted.compiled.state.kubelet.directives, name);
        let theirs = service::last_valid(&actual.kubelet.directives, name);
        if let (Some(ours), Some(theirs)) = (ours, theirs)
            && ours.value != theirs.value
        {
            found.push(Override {
                name: format!("{name}="),
                ours: "the package's".into(),
                theirs: Some("another".into()),
                place: Some(theirs.span.clone()),
                check: "drop-in",
            });
        }
    }
    found
}

fn of_kernel(wanted: &Wanted, actual: &NodeState) -> Vec<Override> {
    let own = &wanted.compiled.state.kernel;
    let mut found = Vec::new();
    for line in &own.sysctls {
        let Some(ours) = own
            .sysctl(&line.key)
            .filter(|winner| winner.span == line.span)
        else {
            continue;
        };
        let Some(theirs) = actual.kernel.sysctl(&line.key) else {
            continue;
        };
        let [ours_value, theirs_value] =
            [ours, theirs].map(|line| line.value.clone().unwrap_or_default());
        if ours_value
            .split_whitespace()
            .ne(theirs_value.split_whitespace())
        {
            found.push(Override {
                name: line.key.clone(),
                ours: ours_value,
                theirs: Some(theirs_value),
                place: Some(theirs.span.clone()),
                check: "sysctls",
            });
        }
    }
    found
}

/// Lists are left out, since an imported file is meant to add to them.
fn of_containerd(wanted: &Wanted, actual: &NodeState) -> Vec<Override> {
    let config = |state: &NodeState| state.containerd.as_ref().and_then(Containerd::config);
    let (Some(own), Some(config)) = (config(&wanted.compiled.state), config(actual)) else {
        return Vec::new();
    };
    let in_effect = config.settings();
    let mut found = Vec::new();
    for (name, ours) in own.settings() {
        let is_list = matches!(ours.value, toml::Value::Array(_));
        let Some(theirs) = in_effect.get(&name) else {
            continue;
        };
        if ours.span.is_none() || is_list || theirs.value == ours.value {
            continue;
        }
        let shown = |setting: &containerd::config::Setting| {
            let is_private = setting
                .span
                .as_ref()
                .is_some_and(|span| span.source.secrecy >= Secrecy::Private);
            if is_private || containerd::secrets::is_secret(&name, &setting.value) {
                HIDDEN.to_owned()
            } else {
                setting.value.to_string()
            }
        };
        found.push(Override {
            name: format!("containerd's {}", config.label(&name)),
            ours: shown(&ours),
            theirs: Some(shown(theirs)),
            place: theirs.span.clone(),
            check: "containerd-config",
        });
    }
    found
}
