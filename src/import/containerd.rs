//! containerd's effective config and its registries, as profile keys.
//!
//! Each setting is tried under its own key, and else goes under `containerd.config`.

use std::collections::BTreeSet;

use serde_json::{Value as Json, json};

use super::Node;
use super::draft::{Draft, keys_of};
use super::wanted::is_in_secret_file;
use crate::catalog::containerd::names::{self, SYSTEMD_CGROUP};
use crate::component::containerd::comparable::Meaning;
use crate::component::containerd::config::{Config, Setting};
use crate::component::containerd::hosts::{Endpoint, HostsFile};
use crate::component::containerd::price::Foundation;
use crate::component::containerd::{Containerd, secrets};
use crate::syntax::systemd::command::Program;
use crate::syntax::systemd::service;
use crate::syntax::toml::{Path, Value};

/// A default can follow another setting, so a second round may find more.
const ROUNDS: usize = 3;

pub fn import(node: &Node, draft: &mut Draft) {
    let Some(containerd) = &node.state.containerd else {
        return;
    };
    let Some(config) = containerd.config() else {
        return;
    };
    let Some(version) = &containerd.version else {
        return draft.leave_out(
            "containerd's config, whose meaning depends on its version: give --containerd-version",
        );
    };
    draft.set("containerd.version", version.value.to_string());
    import_shared(node, &config, draft);
    import_program(containerd, draft);
    name_drop_ins(containerd, draft);
    let folders = config.registry_folder();
    for file in &containerd.registries {
        if file.is_in(folders.text()) {
            import_registry(file, draft);
        } else {
            draft.leave_out(format!(
                "{}, which containerd does not read",
                file.source.name
            ));
        }
    }
    if !containerd.strays.is_empty() {
        // The rendered config would start reading them.
        draft.set("containerd.config.imports", Json::Null);
    }
    let wanted = without_secrets(containerd.meaning(true), draft);
    for _ in 0..ROUNDS {
        let names = differing(&wanted, draft);
        if names.is_empty() {
            break;
        }
        for name in names {
            write(&name, wanted.get(&name), &config, draft);
        }
    }
    prune(&wanted, draft);
    for name in differing(&wanted, draft) {
        draft.leave_out(format!(
            "containerd's {}, which the profile cannot give the same value",
            config.catalog.path_of(&name)
        ));
    }
}

/// The driver and the socket are said once for both programs. Where the kubelet's are not known,
/// containerd's are taken.
fn import_shared(node: &Node, config: &Config, draft: &mut Draft) {
    let kubelet = &node.state.kubelet.config;
    if !kubelet.is_known("cgroupDriver") {
        draft.carry("cgroupDriver", Foundation::CgroupDriver.value(config));
    }
    if let Some(socket) = config.get(&names::socket())
        && kubelet.explicit("containerRuntimeEndpoint").is_none()
    {
        draft.carry("criEndpoint", format!("unix://{}", socket.text()));
    }
}

fn import_program(containerd: &Containerd, draft: &mut Draft) {
    const FOUND_BY_NAME: [&str; 3] = [
        "containerd",
        "/usr/bin/containerd",
        "/usr/local/bin/containerd",
    ];
    let command = service::since_reset(&containerd.unit.directives, "ExecStart").pop();
    if let Some(command) = command.filter(|command| !is_in_secret_file(Some(&command.span)))
        && let Some(program) = Program::of(&command.value)
        && !FOUND_BY_NAME.contains(&program.path.as_str())
    {
        draft.carry("paths.containerd", program.path);
    }
}

/// A package leaves them on the node, so they go on working, but a new node will lack them.
fn name_drop_ins(containerd: &Containerd, draft: &mut Draft) {
    let files = containerd
        .unit
        .directives
        .iter()
        .map(|line| &line.span.source.name);
    for file in files.filter(|name| name.ends_with(".conf")) {
        draft.leave_out(format!(
            "what {file} adds to containerd's service: set `containerd.unit` or `proxy` if the package should bring it"
        ));
    }
}

fn without_secrets(mut meaning: Meaning, draft: &mut Draft) -> Meaning {
    for (name, _) in meaning.extract_if(.., |name, setting| {
        secrets::is_secret_setting(name, setting)
    }) {
        draft.leave_out(format!("containerd's {name}, whose value may be a secret"));
    }
    meaning
}

/// Lists the settings to which the draft gives another value.
fn differing(wanted: &Meaning, draft: &Draft) -> Vec<Path> {
    let actual = draft.containerd().map(|actual| actual.meaning(true));
    let actual = actual.unwrap_or_default();
    let differs = |name: &&Path| match (wanted.get(name), actual.get(name)) {
        (Some(wanted), Some(actual)) => wanted.value != actual.value,
        (Some(only), None) | (None, Some(only)) => !only.is_zero(),
        (None, None) => false,
    };
    let names: BTreeSet<&Path> = wanted.keys().chain(actual.keys()).collect();
    names.into_iter().filter(differs).cloned().collect()
}

fn write(name: &Path, wanted: Option<&Setting>, config: &Config, draft: &mut Draft) {
    let (mut name, mut value) = (
        name.clone(),
        wanted.map_or(Json::Null, |it| json!(it.value)),
    );
    if name == names::socket() {
        return;
    }
    // A runtime is of runc's type unless it says otherwise, and then gets its driver from `cgroupDriver`.
    let is_implied = name.name() == SYSTEMD_CGROUP || value == names::RUNC_TYPE;
    if is_implied && name.starts_with(&names::runtimes()) {
        return name_runtime(&name, draft);
    }
    if name == names::cni_bin_dirs()
        && let Some([only]) = value.as_array().map(Vec::as_slice)
    {
        (name, value) = (names::cni_bin_dir(), only.clone());
    }
    if !value.is_null()
        && let Some(keys) = own_key(&name)
        && draft.offer_at(keys, value.clone())
    {
        return;
    }
    let path = config.catalog.path_of(&name);
    let mut keys = keys_of("containerd.config");
    keys.extend(path.iter().map(ToString::to_string));
    draft.settings.insert(keys, value);
}

/// Makes sure that the profile has the runtime to which a setting belongs.
fn name_runtime(name: &Path, draft: &mut Draft) {
    let mut keys = keys_of("containerd.runtimes");
    keys.push(name.key(names::runtimes().len()).to_owned());
    if !draft.settings.keys().any(|other| other.starts_with(&keys)) {
        draft.offer_at(keys, json!({}));
    }
}

/// Gives the keys below which a profile has a setting, unless that is `containerd.config`.
fn own_key(name: &Path) -> Option<Vec<String>> {
    let simple = [
        (names::sandbox_image(), "containerd.sandboxImage"),
        (names::snapshotter(), "containerd.snapshotter"),
        (names::root(), "containerd.root"),
        (names::default_runtime(), "containerd.defaultRuntime"),
        (names::cni_bin_dir(), "containerd.cni.binDir"),
        (names::cni_conf_dir(), "containerd.cni.confDir"),
    ];
    if let Some((_, key)) = simple.iter().find(|(known, _)| known == name) {
        return Some(keys_of(key));
    }
    let below: Vec<&str> = name
        .strip_prefix(&names::runtimes()[..])?
        .iter()
        .map(|key| &**key)
        .collect();
    let keys = match below[..] {
        [handler, "runtime_type"] => vec![handler, "type"],
        [handler, "options", "BinaryName"] => vec![handler, "binary"],
        [_, "options", ..] => below,
        _ => return None,
    };
    let keys = ["containerd", "runtimes"].into_iter().chain(keys);
    Some(keys.map(str::to_owned).collect())
}

/// Removes each value that follows from the rest, as a runtime's usual type does.
fn prune(wanted: &Meaning, draft: &mut Draft) {
    let is_candidate = |keys: &&Vec<String>| {
        keys[0] == "containerd"
            && matches!(keys[1].as_str(), "runtimes" | "config")
            && keys[2] != "imports"
    };
    let candidates: Vec<Vec<String>> = draft
        .settings
        .keys()
        .filter(is_candidate)
        .cloned()
        .collect();
    let remaining = differing(wanted, draft);
    for keys in candidates {
        let removed = draft.settings.remove_entry(&keys);
        if differing(wanted, draft) != remaining {
            draft.settings.extend(removed);
        }
    }
}

/// A file that `containerd.registries` cannot give the same meaning is shipped as it is.
fn import_registry(file: &HostsFile, draft: &mut Draft) {
    let (Some(path), Some(registry)) = (&file.path, file.registry()) else {
        return draft.leave_out(format!("{}, whose registry is not known", file.source.name));
    };
    let wanted = file.meaning(true);
    if wanted
        .iter()
        .any(|(name, setting)| secrets::is_secret_setting(name, setting))
    {
        return draft.leave_out(format!(
            "{path}, which may hold a secret: the node keeps its own"
        ));
    }
    let mut trial = draft.clone();
    let keys = ["containerd", "registries", registry].map(str::to_owned);
    if trial.offer_at(keys.into(), registry_keys(file)) {
        let rendered = trial
            .containerd()
            .map(|it| it.registries)
            .unwrap_or_default();
        let same_place = rendered.iter().find(|other| other.path == file.path);
        let values = |meaning: Meaning| -> Vec<(Path, Value)> {
            meaning
                .into_iter()
                .map(|(name, setting)| (name, setting.value))
                .collect()
        };
        if same_place.is_some_and(|other| values(other.meaning(true)) == values(wanted)) {
            *draft = trial;
            return;
        }
    }
    draft.set_entry("files", path, json!({"content": file.source.text}));
}

fn registry_keys(file: &HostsFile) -> Json {
    let is_on = |endpoint: &Endpoint, key| {
        endpoint
            .get(key)
            .is_some_and(|entry| entry.value == Value::Boolean(true))
    };
    let (mut keys, mut mirrors) = (json!({}), Vec::new());
    for endpoint in file.endpoints() {
        if is_on(&endpoint, "skip_verify") {
            keys["skipVerify"] = true.into();
        }
        if !endpoint.is_mirror() {
            if !endpoint.url.is_empty() {
                keys["server"] = endpoint.url.into();
            }
        } else if is_on(&endpoint, "override_path") {
            mirrors.push(json!({"url": endpoint.url, "overridePath": true}));
        } else {
            mirrors.push(endpoint.url.into());
        }
    }
    if !mirrors.is_empty() {
        keys["mirrors"] = mirrors.into();
    }
    keys
}
