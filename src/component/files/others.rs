//! Files for other programs, which must at least parse: static pods, CNI configs and other units.

use std::sync::Arc;

use serde_json::Value as Json;

use crate::base::secret::Secrecy;
use crate::base::source::{Encoding, Source};
use crate::component::kubelet::config::Config;
use crate::component::kubelet::layout::{self, SERVICE, UNIT_FOLDERS};
use crate::diagnostic::{Finding, quoted, rules};
use crate::syntax::systemd::unit;
use crate::syntax::yaml::{self, Tree, Value};
use crate::tree::root::Root;

rules! {
    UNPARSABLE_FILE = "unparsable-file", Ignored,
        "The program that reads the file cannot parse it, and goes on without that static pod, network or unit.",
        "correct the file", [QuotesUnit];
    BAD_STATIC_POD = "bad-static-pod", Warning,
        "From each file in `staticPodPath` the kubelet takes one `v1` Pod, with a name and with containers that have names and images. It only logs anything else.",
        "correct the manifest, or move the file out of the folder", [QuotesUnit];
    BAD_CNI_CONFIG = "bad-cni-config", Warning,
        "A `.conflist` has a `name` and `plugins`, each with a `type`. A `.conf` or `.json` is one plugin. The node is not ready while its first such file does not load.",
        "correct the file, or its ending", [QuotesUnit];
    BAD_UNIT = "bad-unit", Warning,
        "systemd ignores or misreads a line of a unit or drop-in other than the kubelet's.",
        "correct the line; `systemd-analyze verify` shows systemd's own words", [QuotesUnit];
}

const CNI_FOLDER: &str = "/etc/cni/net.d";

/// The distribution's own units are left alone, but not drop-ins beside them.
const OPERATORS_UNIT_FOLDERS: [&str; 2] = ["/etc/systemd/system", "/usr/local/lib/systemd/system"];
/// The types of unit whose sections the parser knows.
const UNIT_TYPES: [&str; 7] = [
    "service", "socket", "timer", "path", "mount", "slice", "target",
];

pub fn check(root: &dyn Root, kubelet: &Config, findings: &mut Vec<Finding>) {
    let read = |path: &str| root.read_if_allowed(path, Secrecy::Private);
    if let Some(folder) = layout::file_of(kubelet, "staticPodPath") {
        // pkg/kubelet/config/file.go reads no subfolder and no hidden file.
        for file in listed(root, folder.trim_end_matches('/')) {
            if !file.name().contains('/')
                && !file.name().starts_with('.')
                && let Some(source) = read(&file.path)
            {
                static_pod(&source, findings);
            }
        }
    }
    for file in listed(root, CNI_FOLDER) {
        if let Some((stem, ending @ ("conf" | "conflist" | "json"))) = file.name().rsplit_once('.')
            && !stem.contains('/')
            && let Some(source) = read(&file.path)
        {
            findings.extend(cni_config(&source, ending == "conflist"));
        }
    }
    for folder in UNIT_FOLDERS {
        for file in listed(root, folder) {
            if is_other_unit(folder, file.name())
                && let Some(source) = read(&file.path)
            {
                other_unit(&source, findings);
            }
        }
    }
}

struct Listed {
    path: String,
    name_start: usize,
}

impl Listed {
    /// Gives its path within the folder that was listed.
    fn name(&self) -> &str {
        &self.path[self.name_start..]
    }
}

fn listed(root: &dyn Root, folder: &str) -> impl Iterator<Item = Listed> {
    let name_start = folder.len() + 1;
    let paths = root.list(folder).into_iter();
    paths.map(move |path| Listed { path, name_start })
}

/// Mirrors `tryDecodeSinglePod` in pkg/kubelet/config/common.go.
fn static_pod(source: &Arc<Source>, findings: &mut Vec<Finding>) {
    let stream = yaml::read::stream_as_kubelet(source);
    let mut documents = stream.documents.iter().map(|document| &document.root);
    let Some(pod) = documents.next() else {
        findings.push(match &stream.fault {
            Some(fault) => {
                let message = format!(
                    "the kubelet cannot parse this static pod: {}",
                    fault.message
                );
                UNPARSABLE_FILE.finding(message).at(fault.span.as_ref())
            }
            None => BAD_STATIC_POD.at(&source.span(0..0), format!("{} is empty", source.name)),
        });
        return;
    };
    if let Some(later) = documents.find(|root| !root.is_null()) {
        let message = "the kubelet reads only the first document of a static pod's file";
        let finding = BAD_STATIC_POD.at(&later.span, message);
        findings.push(finding.with_help("give each pod its own file"));
    }
    findings.extend(pod_fault(pod));
}

fn pod_fault(pod: &Tree) -> Option<Finding> {
    let fault = |place: &Tree, rest: String| {
        Some(BAD_STATIC_POD.at(&place.span, format!("the static pod {rest}")))
    };
    for (key, expected) in [("kind", "Pod"), ("apiVersion", "v1")] {
        match pod.get(key) {
            Some(value) if value.text() == Some(expected) => {}
            Some(value) => {
                let rest = format!("has the {key} {}, not `{expected}`", value.describe());
                return fault(value, rest);
            }
            None => return fault(pod, format!("has no {key}, which must be `{expected}`")),
        }
    }
    if pod.text_at("metadata.name").is_none() {
        return fault(pod, "has no metadata.name".into());
    }
    let containers = match pod.get("spec.containers").map(|list| &list.value) {
        Some(Value::List(containers)) if !containers.is_empty() => containers,
        _ => return fault(pod, "has no list at spec.containers".into()),
    };
    for container in containers.iter() {
        for key in ["name", "image"] {
            if container.text_at(key).is_none() {
                return fault(container, format!("has a container with no {key}"));
            }
        }
    }
    None
}

/// Mirrors `loadFromConfDir` in containerd's go-cni, and libcni/conf.go.
fn cni_config(source: &Arc<Source>, is_list: bool) -> Option<Finding> {
    let start = source.span(0..0);
    if source.encoding != Encoding::Utf8 {
        let message = format!(
            "{} has a byte order mark, which Go's JSON refuses",
            source.name
        );
        let finding = UNPARSABLE_FILE.at(&start, message);
        return Some(finding.with_help("save it as UTF-8 without one"));
    }
    let config: Json = match serde_json::from_str(&source.text) {
        Ok(config) => config,
        Err(error) => {
            let line = source.span(source.line_range(error.line()));
            return Some(UNPARSABLE_FILE.at(&line, format!("the CNI config is not JSON: {error}")));
        }
    };
    let has = |object: &Json, key: &str| object[key].as_str().is_some_and(|text| !text.is_empty());
    let fault = match config["plugins"].as_array() {
        _ if !has(&config, "name") => "has no `name`",
        Some(_) if !is_list && !has(&config, "type") => {
            "has `plugins`, but its name does not end in .conflist"
        }
        None if !is_list && !has(&config, "type") => "has no `type`",
        _ if !is_list => return None,
        Some(plugins) if plugins.iter().any(|plugin| !has(plugin, "type")) => {
            "has a plugin without `type`"
        }
        Some(plugins) if !plugins.is_empty() => return None,
        _ => "has no list of `plugins`",
    };
    let message = format!("the CNI config {} {fault}", quoted(&source.name));
    Some(BAD_CNI_CONFIG.at(&start, message))
}

/// `name` is the path of a file within `folder`.
fn is_other_unit(folder: &str, name: &str) -> bool {
    let unit = match name.split_once(".d/") {
        Some((unit, drop_in)) if drop_in.ends_with(".conf") && !drop_in.contains('/') => unit,
        None if OPERATORS_UNIT_FOLDERS.contains(&folder) => name,
        _ => return false,
    };
    let ending = unit.rsplit_once('.').map(|(_, ending)| ending);
    unit != SERVICE && !unit.contains('/') && ending.is_some_and(|own| UNIT_TYPES.contains(&own))
}

/// The parser's own rules speak of the kubelet, and tell `import` that a setting was lost.
fn other_unit(source: &Arc<Source>, findings: &mut Vec<Finding>) {
    let mut faults = Vec::new();
    unit::parse(source, &mut faults);
    for fault in faults {
        let rule = if fault.is_error() {
            &UNPARSABLE_FILE
        } else {
            &BAD_UNIT
        };
        let finding = rule.finding(&fault.message).at(fault.span.as_ref());
        findings.push(finding.with_help(fault.help().into_owned()));
    }
}
