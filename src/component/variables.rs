//! What a host's templates see.

use std::fmt;
use std::sync::Arc;

use minijinja::Value;
use minijinja::value::{Enumerator, Object, Serde};

use super::kubelet::args::Arg;
use super::kubelet::config::Config;
use super::kubelet::flag_value::spell_taint;
use super::kubelet::intent::Intent;
use super::kubelet::unit::{self, SLICE};
use super::runtime::Runtime;
use crate::base::quantity::Quantity;
use crate::catalog::value::Setting;
use crate::profile::host::Host;
use crate::syntax::yaml::scalar::to_json_as_written;
use crate::template::document::Document;
use crate::template::{Variable, Variables};
use crate::tree::file::HEADER;

const TAINT_PARTS: [&str; 3] = ["key", "value", "effect"];

pub fn of<'a>(host: &'a Host, intent: &'a Intent, config: &'a Config) -> Variables<'a> {
    Variables::new(move |variable| value(variable, host, intent, config))
}

fn value(variable: Variable, host: &Host, intent: &Intent, config: &Config) -> Value {
    let words = |args: &[Arg]| args.iter().map(Arg::word).collect::<Value>();
    let unless_empty = |name| Some(config.text(name)).filter(|text| !text.is_empty());
    match variable {
        Variable::Header => HEADER.into(),
        Variable::Host => (&host.name).into(),
        Variable::NodeName => host.registered_name().into(),
        Variable::NodeIp => unless_empty("--node-ip").into(),
        Variable::PodCidr => unless_empty("podCIDR").into(),
        Variable::Labels => texts(config, "--node-labels"),
        Variable::Taints => config
            .list("registerWithTaints")
            .iter()
            .map(Taint::variable)
            .collect(),
        Variable::Version => host.version.value.to_string().into(),
        Variable::Minor => host.version.value.minor.to_string().into(),
        Variable::Arch => host.arch.name.into(),
        Variable::Join => host.join.name().into(),
        Variable::Cluster => cluster(host, config),
        Variable::CgroupDriver => config.text("cgroupDriver").into(),
        Variable::CgroupVersion => host.cgroup_version.number().into(),
        Variable::CriEndpoint => config.text("containerRuntimeEndpoint").into(),
        Variable::RuntimeUnit => Runtime::of(config).map(|runtime| runtime.unit).into(),
        Variable::Slice => host.reserved.enforce.then_some(SLICE).into(),
        Variable::Machine => machine(host),
        Variable::Reserved => reserved(host, config),
        Variable::Paths => {
            Value::from_pairs(host.paths.by_key().map(|(key, path)| (key, path.as_str())))
        }
        Variable::Config => Document::variable(&intent.body),
        Variable::ConfigFlags => words(&intent.config_args),
        Variable::KubeconfigFlags => words(&intent.kubeconfig_args),
        Variable::Flags => words(&intent.args),
        Variable::Unit => Serde(unit::Additions::of(host)).into(),
        Variable::Vars => match host.vars.value() {
            Some(vars) => Serde(to_json_as_written(vars)).into(),
            None => Serde(serde_json::Map::new()).into(),
        },
    }
}

/// Gives a setting that is a map of texts.
fn texts(config: &Config, name: &str) -> Value {
    let entries = config.map(name).iter();
    Value::from_pairs(entries.map(|(key, value)| (key.as_str(), value.text())))
}

fn machine(host: &Host) -> Value {
    let machine = &host.machine;
    let (memory, disk) = (machine.memory.value(), machine.disk.value());
    let pages = machine.hugepages.items().iter();
    Value::from_pairs([
        ("cpu", machine.cpu.value().copied().map(number).into()),
        ("memory", memory.map(Quantity::to_string).into()),
        ("memoryBytes", memory.copied().map(Quantity::units).into()),
        ("disk", disk.map(Quantity::to_string).into()),
        ("diskBytes", disk.copied().map(Quantity::units).into()),
        (
            "hugepages",
            Value::from_pairs(pages.map(|pages| (&*pages.name, pages.value))),
        ),
        ("numaNodes", machine.numa_nodes.value().copied().into()),
    ])
}

/// A whole number prints without a decimal point.
fn number(quantity: Quantity) -> Value {
    if quantity.millis() % 1000 == 0 {
        quantity.units().into()
    } else {
        (quantity.millis() as f64 / 1000.0).into()
    }
}

/// The amounts are those in effect, also where a preset or a field of the kubelet gives them.
fn reserved(host: &Host, config: &Config) -> Value {
    let preset = host.reserved.preset.value();
    Value::from_pairs([
        ("kube", texts(config, "kubeReserved")),
        ("system", texts(config, "systemReserved")),
        ("preset", preset.map(|preset| preset.name()).into()),
        ("enforce", host.reserved.enforce.get().into()),
    ])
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

/// A map of a taint's parts, which prints as `key=value:Effect`.
#[derive(Debug)]
struct Taint {
    parts: [Value; TAINT_PARTS.len()],
    spelt: String,
}

impl Taint {
    fn variable(taint: &Setting) -> Value {
        Value::from_object(Self {
            parts: TAINT_PARTS.map(|part| taint.text_of(part).into()),
            spelt: spell_taint(taint),
        })
    }
}

impl Object for Taint {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        let index = TAINT_PARTS
            .iter()
            .position(|&part| Some(part) == key.as_str())?;
        Some(self.parts[index].clone())
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Str(&TAINT_PARTS)
    }

    fn render(self: &Arc<Self>, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.spelt)
    }
}
