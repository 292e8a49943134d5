//! What a host's templates see. The names are part of the public interface.

use minijinja::Value;
use minijinja::value::Serde;

use super::kubelet::args::Arg;
use super::kubelet::config::Config;
use super::kubelet::intent::Intent;
use super::kubelet::unit::{self, SLICE};
use super::runtime::Runtime;
use crate::catalog::value::Setting;
use crate::profile::host::Host;
use crate::syntax::yaml::scalar::to_json_as_written;
use crate::template::Variables;
use crate::template::document::Document;
use crate::tree::file::HEADER;

pub fn of(host: &Host, intent: &Intent, config: &Config) -> Variables {
    let words = |args: &[Arg]| args.iter().map(Arg::word).collect::<Value>();
    let unless_empty = |name| Some(config.text(name)).filter(|text| !text.is_empty());
    let labels = config.map("--node-labels").iter();
    let labels = labels.map(|(key, value)| (key.as_str(), value.text()));
    let paths = host.paths.by_key().map(|(key, path)| (key, path.as_str()));
    let runtime_unit = Runtime::of(config).map(|runtime| runtime.unit);
    let vars = match host.vars.value() {
        Some(vars) => Serde(to_json_as_written(vars)).into(),
        None => Serde(serde_json::Map::new()).into(),
    };
    Variables(Value::from_pairs([
        ("header", HEADER.into()),
        ("host", (&host.name).into()),
        ("nodeName", host.registered_name().into()),
        ("nodeIP", unless_empty("--node-ip").into()),
        ("podCIDR", unless_empty("podCIDR").into()),
        ("labels", Value::from_pairs(labels)),
        ("version", host.version.value.to_string().into()),
        ("minor", host.version.value.minor.to_string().into()),
        ("arch", host.arch.name.into()),
        ("join", host.join.name().into()),
        ("cluster", cluster(host, config)),
        ("cgroupDriver", config.text("cgroupDriver").into()),
        ("cgroupVersion", host.cgroup_version.number().into()),
        (
            "criEndpoint",
            config.text("containerRuntimeEndpoint").into(),
        ),
        ("runtimeUnit", runtime_unit.into()),
        ("slice", host.reserved.enforce.then_some(SLICE).into()),
        ("paths", Value::from_pairs(paths)),
        ("config", Document::variable(&intent.body)),
        ("configFlags", words(&intent.config_args)),
        ("kubeconfigFlags", words(&intent.kubeconfig_args)),
        ("flags", words(&intent.args)),
        ("unit", Serde(unit::Additions::of(host)).into()),
        ("vars", vars),
    ]))
}

fn cluster(host: &Host, config: &Config) -> Value {
    let server = host.cluster.server.value();
    let dns = config.list("clusterDNS").iter().map(Setting::text);
    Value::from_pairs([
        ("name", host.cluster.name.as_str().into()),
        ("server", server.map(|server| server.text.as_str()).into()),
        ("domain", config.text("clusterDomain").into()),
        ("dns", dns.collect::<Value>()),
    ])
}
