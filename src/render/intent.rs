//! A profile's top-level keys, spelt as the fields and flags that its kubelet needs.

use std::net::IpAddr;

use ipnet::IpNet;
use serde_json::{Value as Json, json};

use super::{dynamic, unit, user_flags};
use crate::diagnostic::{Finding, quoted, rules};
use crate::kubelet::args::Arg;
use crate::kubelet::catalog::Catalog;
use crate::kubelet::config::{Config, Inputs, MainFile};
use crate::kubelet::decode::{self, Decoded, Fields, Reading};
use crate::kubelet::preset::Preset;
use crate::kubelet::value::{Map, Origin, Setting, Type, Value};
use crate::kubelet::{compare, flag_value};
use crate::profile::host::{CONFLICTING_SETTINGS, Delivery, Host, Join, MISSING_SETTING};
use crate::profile::shape::BAD_VALUE;
use crate::source::Span;
use crate::yaml::Node;

rules! {
    ASSUMED_SERVICE_RANGE = "assumed-service-cidr", Note,
        "The cluster DNS address follows from the service range. If kubeadm's default is not the cluster's, pods resolve no names.",
        "set `cluster.serviceCIDR`";
    UNSUPPORTED_DELIVERY = "unsupported-delivery", Blocking,
        "`dropIn` needs kubeadm's config beneath it and 1.30 or later. `dynamic` needs an API server and 1.23 or earlier.",
        "use `delivery: file`";
}

pub const DEFAULT_ENDPOINT: &str = "unix:///run/containerd/containerd.sock";
pub const DEFAULT_SERVICE_RANGE: &str = "10.96.0.0/12";
const KUBEADM_CONFIG: &str = "/var/lib/kubelet/config.yaml";

pub struct Intent {
    file: Decoded,
    /// The config file's fields, nested.
    pub body: Json,
    pub config_args: Vec<Arg>,
    pub kubeconfig_args: Vec<Arg>,
    pub args: Vec<Arg>,
}

impl Intent {
    pub fn of(host: &Host, findings: &mut Vec<Finding>) -> Self {
        let minor = host.version.value.minor;
        let catalog = Catalog::of(minor);
        let mut file = host
            .settings
            .get("kubelet")
            .map(|fields| decode::decode(fields, minor, Reading::ByField, findings))
            .unwrap_or_default();
        let user_args = user_flags::read(host, catalog, findings);
        let mut builder = Builder {
            host,
            catalog,
            fields: std::mem::take(&mut file.fields),
            user_args: &user_args,
            args: Vec::new(),
            findings,
        };
        builder.runtime();
        builder.identity();
        builder.dns();
        builder.reservations();
        builder.access();
        builder.keep_eviction_defaults();
        let (config_args, kubeconfig_args) = builder.file_flags();
        let Builder { mut fields, mut args, .. } = builder;
        remove_nulls(&mut fields);
        file.fields = fields;
        args.extend(user_args);
        Self { body: nested(&file), file, config_args, kubeconfig_args, args }
    }

    /// What the kubelet makes of it.
    pub fn effective(&self, host: &Host, findings: &mut Vec<Finding>) -> Config {
        let args = [&self.kubeconfig_args[..], &self.config_args, &self.args].concat();
        let (empty, own) = (Decoded::default(), std::slice::from_ref(&self.file));
        let (file, drop_ins) = if host.delivery == Delivery::DropIn { (&empty, own) } else { (&self.file, &[][..]) };
        Config::new(
            &Inputs {
                version: &host.version.value,
                main_file: MainFile::Given,
                file,
                drop_ins,
                args: &args,
                all_flags_known: true,
            },
            findings,
        )
    }
}

fn remove_nulls(fields: &mut Fields) {
    fields.retain(|path, setting| {
        let Value::Map(map) = &mut setting.value else { return !setting.is_null() };
        let was_empty = map.is_empty();
        map.retain(|_, entry| !entry.is_null());
        // An empty map is not an absent one to every check, so none is left behind by accident.
        was_empty || !map.is_empty() || *path == "evictionHard"
    });
}

pub fn nested(file: &Decoded) -> Json {
    let mut body = json!({});
    let typed = file.fields.iter().map(|(path, setting)| (path.split('.').collect::<Vec<_>>(), setting.to_json()));
    let untyped = file.untyped.iter().map(|(keys, value)| (keys.iter().map(String::as_str).collect(), value.clone()));
    for (keys, value) in typed.chain(untyped) {
        *keys.into_iter().fold(&mut body, |parent, key| {
            if !parent.is_object() {
                *parent = json!({});
            }
            &mut parent[key]
        }) = value;
    }
    body
}

struct Builder<'a> {
    host: &'a Host,
    catalog: &'static Catalog,
    fields: Fields,
    user_args: &'a [Arg],
    args: Vec<Arg>,
    findings: &'a mut Vec<Finding>,
}

fn text_from(text: impl Into<String>, span: &Span) -> Setting {
    Setting::of_text(text, &Origin::File(span.clone()))
}

impl Builder<'_> {
    fn user_flag(&self, name: &str) -> Option<&Arg> {
        self.user_args.iter().rfind(|arg| arg.name == name)
    }

    fn has_user_flag_for(&self, path: &str) -> bool {
        !self.user_args.is_empty()
            && self.catalog.flag_for(path).is_some_and(|flag| self.user_flag(flag.name).is_some())
    }

    /// As a field where the minor has it, and as a flag before that.
    fn write(&mut self, path: &'static str, setting: Setting) {
        match self.catalog.flag_for(path).filter(|_| self.catalog.field(path).is_none()) {
            Some(flag) => self.args.extend(
                flag_value::spell(flag, &setting).into_iter().map(|value| Arg::new(flag.name, value, setting.span())),
            ),
            None => drop(self.fields.insert(path, setting)),
        }
    }

    /// What the profile says under `key`, which `kubelet` must not contradict.
    fn state(&mut self, key: &str, path: &'static str, setting: Setting) {
        match self.fields.get(path).filter(|other| !other.is_null()) {
            Some(other) => self.findings.extend(conflict(key, &setting, path, path, other)),
            None => self.write(path, setting),
        }
    }

    /// What follows from other keys, unless `kubelet` or `flags` has a value of its own.
    fn imply(&mut self, path: &'static str, setting: Setting) {
        if self.fields.get(path).is_none_or(Setting::is_null) && !self.has_user_flag_for(path) {
            self.write(path, setting);
        }
    }

    /// A built-in default, which `null` on it or on an object above it removes.
    fn default(&mut self, path: &'static str, value: impl Into<Json>) {
        let parents = path.match_indices('.').map(|(end, _)| &path[..end]);
        if !parents.chain([path]).any(|path| self.fields.get(path).is_some_and(Setting::is_null)) {
            self.imply(path, Setting::from_json(&value.into(), &Origin::Nodepack));
        }
    }

    fn scalar(&self, key: &str) -> Option<Setting> {
        let node = self.host.settings.get(key)?;
        Some(text_from(node.text()?, &node.span))
    }

    fn state_or_imply(&mut self, key: &str, path: &'static str, default: &str) {
        match self.scalar(key) {
            Some(setting) => self.state(key, path, setting),
            None => self.imply(path, Setting::of_text(default, &Origin::Nodepack)),
        }
    }

    fn runtime(&mut self) {
        if self.host.settings.text_at("cgroupDriver").is_none_or(|driver| matches!(driver, "systemd" | "cgroupfs")) {
            self.state_or_imply("cgroupDriver", "cgroupDriver", "systemd");
        }
        let runtime = self.user_flag("--container-runtime").map(|arg| arg.value.clone());
        if runtime.is_none() && self.catalog.does("needs-remote-runtime-flag") {
            self.args.push(Arg::new("--container-runtime", "remote", None));
        }
        if runtime.as_deref() != Some("docker") || self.host.settings.get("criEndpoint").is_some() {
            self.state_or_imply("criEndpoint", "containerRuntimeEndpoint", DEFAULT_ENDPOINT);
        }
    }

    fn identity(&mut self) {
        let host = self.host;
        let stated = host.span_of("nodeName");
        match (&host.node_name, self.user_flag("--hostname-override")) {
            (Some(name), flag) if stated.is_some() || flag.is_none() => {
                self.args.push(Arg::new("--hostname-override", name, stated))
            }
            (None, Some(flag)) => {
                let finding = CONFLICTING_SETTINGS
                    .finding("nodeName is `auto`, but flags.hostname-override names the node")
                    .at(stated);
                self.findings.push(finding.also(flag.span.as_ref(), "the flag"));
            }
            _ => {}
        }
        let addresses = host.list("nodeIP");
        if !addresses.is_empty() && addresses.iter().all(|address| address.parse::<IpAddr>().is_ok()) {
            self.args.push(Arg::new("--node-ip", addresses.join(","), host.span_of("nodeIP")));
        }
        let ranges = host.list("podCIDR");
        if let Some(span) = host
            .span_of("podCIDR")
            .filter(|_| !ranges.is_empty() && ranges.iter().all(|range| range.parse::<IpNet>().is_ok()))
        {
            self.state("podCIDR", "podCIDR", text_from(ranges.join(","), span));
        }
        self.labels();
        self.taints();
    }

    fn labels(&mut self) {
        let mut labels = Map::new();
        for entry in self.host.settings.get("labels").into_iter().flat_map(Node::present) {
            let label = text_from(entry.value.text().unwrap_or_default(), &entry.value.span);
            // Each is judged here, on its own line and before a comma in it can make it two.
            match crate::rules::identity::label_fault(self.catalog, "labels", &entry.key, &label) {
                Some(finding) if finding.rule.name == crate::rules::identity::BAD_LABEL.name => {
                    self.findings.push(finding)
                }
                _ => drop(labels.insert(entry.key.to_string(), label)),
            }
        }
        if !labels.is_empty() {
            let pairs: Vec<String> = labels.iter().map(|(key, value)| format!("{key}={value}")).collect();
            let mut arg = Arg::new("--node-labels", pairs.join(","), self.host.span_of("labels"));
            arg.key_spans = labels.into_iter().filter_map(|(key, label)| Some((key, label.span()?.clone()))).collect();
            self.args.push(arg);
        }
    }

    fn taints(&mut self) {
        let Some(list) = self.host.settings.get("taints").filter(|list| !list.items().is_empty()) else { return };
        let mut taints = Vec::new();
        for item in list.items().iter().filter(|item| item.is_map() || item.text().is_some()) {
            let origin = Origin::File(item.span.clone());
            let members = item.present().map(|entry| {
                (entry.key.to_string(), Setting::of_text(entry.value.text().unwrap_or_default(), &origin))
            });
            let spelt = item.text().map_or_else(
                || flag_value::spell_taint(&Setting::new(Value::Map(members.collect()), &origin)),
                str::to_owned,
            );
            match flag_value::taint(&spelt, &origin) {
                Ok(taint) => taints.push(taint),
                Err(cause) => {
                    self.findings.push(crate::rules::identity::BAD_TAINT.at(&item.span, format!("in taints, {cause}")))
                }
            }
        }
        if !taints.is_empty() {
            self.state(
                "taints",
                "registerWithTaints",
                Setting::new(Value::List(taints), &Origin::File(list.span.clone())),
            );
        }
    }

    fn dns(&mut self) {
        let host = self.host;
        let servers = |addresses: Vec<String>, origin: Origin| {
            Setting::new(
                Value::List(addresses.into_iter().map(|address| Setting::of_text(address, &origin)).collect()),
                &origin,
            )
        };
        let has_own = self.fields.get("clusterDNS").is_some_and(|servers| !servers.is_null())
            || self.has_user_flag_for("clusterDNS");
        // Beneath a drop-in, kubeadm's config has the cluster's real values.
        let assumes = host.join != Join::None && host.delivery != Delivery::DropIn;
        match (host.span_of("cluster.dns"), host.cluster.services.first()) {
            (Some(span), _) => {
                let addresses = host
                    .list("cluster.dns")
                    .into_iter()
                    .filter(|address| address.parse::<IpAddr>().is_ok())
                    .map(str::to_owned);
                self.state("cluster.dns", "clusterDNS", servers(addresses.collect(), Origin::File(span.clone())));
            }
            _ if has_own => {}
            (None, Some(range)) => match tenth_address(range.value) {
                Some(address) => {
                    self.imply("clusterDNS", servers(vec![address.to_string()], Origin::File(range.span.clone())))
                }
                None => self.findings.push(BAD_VALUE.at(
                    &range.span,
                    format!("cluster.serviceCIDR {} has no tenth address for the cluster DNS", range.value),
                )),
            },
            (None, None) if assumes && host.span_of("cluster.serviceCIDR").is_none() => {
                let address =
                    DEFAULT_SERVICE_RANGE.parse().ok().and_then(tenth_address).map(|address| address.to_string());
                let message =
                    format!("cluster.serviceCIDR is not set, so kubeadm's default {DEFAULT_SERVICE_RANGE} is assumed");
                self.findings
                    .push(ASSUMED_SERVICE_RANGE.at(host.span_of("cluster").unwrap_or(&host.version.span), message));
                self.imply("clusterDNS", servers(address.into_iter().collect(), Origin::Nodepack));
            }
            (None, None) => {}
        }
        if assumes
            || host.span_of("cluster.domain").is_some()
            || (host.join == Join::None
                && host.span_of("cluster.dns").or(host.span_of("cluster.serviceCIDR")).is_some())
        {
            self.state_or_imply("cluster.domain", "clusterDomain", "cluster.local");
        }
    }

    /// The entries of a map field, which is created if need be.
    fn entries(&mut self, path: &'static str, span: &Span) -> &mut Map {
        let empty = || Setting::new(Value::Map(Map::new()), &Origin::File(span.clone()));
        let setting = self
            .fields
            .entry(path)
            .and_modify(|setting| {
                if setting.is_null() {
                    *setting = empty()
                }
            })
            .or_insert_with(empty);
        let Value::Map(map) = &mut setting.value else { unreachable!("{path} is a map in every minor") };
        map
    }

    fn reservations(&mut self) {
        let host = self.host;
        for (key, path) in [("reserved.kube", "kubeReserved"), ("reserved.system", "systemReserved")] {
            let Some(node) = host.settings.get(key) else { continue };
            let known = node
                .present()
                .filter(|entry| self.catalog.choices("kubeReserved").iter().any(|choice| choice.value == &*entry.key));
            for (entry, text) in known.filter_map(|entry| Some((entry, entry.value.text()?))).collect::<Vec<_>>() {
                let amount = text_from(text, &entry.value.span);
                match self.entries(path, &node.span).get(&*entry.key).filter(|other| !other.is_null()).cloned() {
                    Some(other) => self.findings.extend(conflict(
                        &format!("{key}.{}", entry.key),
                        &amount,
                        path,
                        &format!("{path}.{}", entry.key),
                        &other,
                    )),
                    None => drop(self.entries(path, &node.span).insert(entry.key.to_string(), amount)),
                }
            }
        }
        if let Some((preset, node)) =
            host.settings.get("reserved.preset").and_then(|node| Some((Preset::named(node.text()?)?, node)))
        {
            self.preset(preset, &node.span);
        }
        if let Some(span) = host.span_of("reserved.enforce").filter(|_| host.is("reserved.enforce")) {
            self.enforce(span);
        }
    }

    fn preset(&mut self, preset: Preset, span: &Span) {
        let by_flag = self.user_flag("--max-pods").and_then(|arg| arg.value.parse::<i32>().ok()).map(i64::from);
        let default = || self.catalog.field("maxPods")?.default.as_ref()?.int();
        let max_pods = by_flag
            .or(self.fields.get("maxPods").and_then(Setting::int).filter(|pods| *pods != 0))
            .or_else(default)
            .unwrap_or_default();
        let reservation = match preset.reservation(&self.host.machine, self.catalog, max_pods.max(0)) {
            Ok(reservation) => reservation,
            Err(key) if self.host.span_of(&format!("machine.{key}")).is_some() => return,
            Err(key) => {
                return self.findings.push(
                    MISSING_SETTING.at(span, format!("reserved.preset {} needs machine.{key}", quoted(span.text()))),
                );
            }
        };
        let lists_cpus = self.fields.get("reservedSystemCPUs").is_some_and(|cpus| !cpus.is_empty())
            || self.has_user_flag_for("reservedSystemCPUs");
        let removed = |resource: &str| {
            self.host
                .settings
                .get("reserved.kube")
                .and_then(|kube| kube.entry(resource))
                .is_some_and(|entry| entry.value.is_null())
        };
        let wanted: Vec<_> = reservation
            .kube
            .into_iter()
            .filter(|(resource, _)| !(removed(resource) || (lists_cpus && *resource == "cpu")))
            .collect();
        for (resource, amount) in wanted {
            self.entries("kubeReserved", span).entry(resource.into()).or_insert_with(|| text_from(amount, span));
        }
        if let Some(threshold) = reservation.memory_eviction.filter(|_| !self.has_user_flag_for("evictionHard")) {
            self.entries("evictionHard", span)
                .entry("memory.available".into())
                .or_insert_with(|| text_from(threshold, span));
        }
    }

    fn enforce(&mut self, span: &Span) {
        const KEY: &str = "reserved.enforce";
        let mut enforced = vec![text_from("pods", span)];
        for (entry, reservation, cgroup, slice) in [
            ("kube-reserved", "kubeReserved", "kubeReservedCgroup", unit::SLICE),
            ("system-reserved", "systemReserved", "systemReservedCgroup", "system.slice"),
        ] {
            if self
                .fields
                .get(reservation)
                .is_some_and(|amounts| amounts.map().values().any(|amount| !amount.is_null()))
                || self.has_user_flag_for(reservation)
            {
                enforced.push(text_from(entry, span));
                self.state(KEY, cgroup, text_from(format!("/{slice}"), span));
            }
        }
        if enforced.len() == 1 && self.host.span_of("reserved.preset").is_none() {
            self.findings.push(
                MISSING_SETTING.at(
                    span,
                    "reserved.enforce is true, but neither reserved.kube nor reserved.system reserves anything",
                ),
            );
        }
        self.state(KEY, "enforceNodeAllocatable", Setting::new(Value::List(enforced), &Origin::File(span.clone())));
        if let Some(driver) = self.fields.get("cgroupDriver").filter(|driver| driver.text() == "cgroupfs") {
            let finding = CONFLICTING_SETTINGS
                .at(span, "reserved.enforce works through systemd slices, but cgroupDriver is `cgroupfs`");
            self.findings.push(finding.also(driver.span(), "cgroupDriver"));
        }
    }

    fn access(&mut self) {
        let (host, paths) = (self.host, &self.host.paths);
        let has_server = host.join != Join::None;
        self.default("authentication.anonymous.enabled", false);
        self.default("authentication.webhook.enabled", has_server);
        self.default("authorization.mode", if has_server { "Webhook" } else { "AlwaysAllow" });
        self.default("readOnlyPort", 0);
        self.default("staticPodPath", "/etc/kubernetes/manifests");
        if has_server || host.cluster.ca.is_some() || host.span_of("paths.ca").is_some() {
            self.default("authentication.x509.clientCAFile", paths.ca.as_str());
        } else if self.catalog.does("needs-an-authenticator") {
            // This minor exits without some way to authenticate. Its own certificate admits nobody.
            self.default("authentication.x509.clientCAFile", "/var/lib/kubelet/pki/kubelet.crt");
        }
        if host.join.bootstraps() {
            self.default("rotateCertificates", true);
        }
        let requests_own = self.fields.get("serverTLSBootstrap").is_some_and(Setting::is_true)
            || self.has_user_flag_for("serverTLSBootstrap");
        if host.join == Join::Certificate && !requests_own {
            self.default("tlsCertFile", paths.cert.as_str());
            self.default("tlsPrivateKeyFile", paths.key.as_str());
        }
    }

    /// In the main file, one named signal would switch the others off.
    fn keep_eviction_defaults(&mut self) {
        let defaults = self
            .catalog
            .field("evictionHard")
            .filter(|field| matches!(field.kind, Type::Map(_)))
            .and_then(|field| field.default.as_ref());
        let Some(Value::Map(signals)) = self.fields.get_mut("evictionHard").map(|setting| &mut setting.value) else {
            return;
        };
        for (signal, default) in defaults.into_iter().flat_map(Setting::map) {
            let threshold =
                signals.entry(signal.clone()).or_insert_with(|| Setting::new(default.value.clone(), &Origin::Nodepack));
            // A drop-in cannot take a signal away, only switch it off.
            if threshold.is_null() && self.host.delivery == Delivery::DropIn {
                threshold.value = Value::Text("0%".into());
            }
        }
    }

    /// The flags that name the config, and those that name the kubeconfigs.
    fn file_flags(&mut self) -> (Vec<Arg>, Vec<Arg>) {
        let (host, paths) = (self.host, &self.host.paths);
        let own = |name: &str, value: &str| Arg::new(name, value, None);
        let mut config = vec![own("--config", &paths.config)];
        let fault = match host.delivery {
            Delivery::File => None,
            Delivery::DropIn if host.join != Join::Kubeadm => {
                Some(format!("lies over kubeadm's config, but join is `{}`", host.join.name()))
            }
            Delivery::DropIn if !self.catalog.does("drop-in-delivery") => {
                Some(format!("needs a newer kubelet than {}", host.version.value.minor))
            }
            Delivery::DropIn if !paths.config.ends_with(".conf") => Some("needs paths.config to end in `.conf`".into()),
            Delivery::DropIn => {
                config = vec![
                    own("--config", KUBEADM_CONFIG),
                    own("--config-dir", paths.config.rsplit_once('/').map_or("/", |(folder, _)| folder)),
                ];
                self.findings.extend(
                    self.fields
                        .get("resolvConf")
                        .and_then(|setting| crate::node::lost_in_drop_in(setting, host.version.value.minor)),
                );
                None
            }
            Delivery::Dynamic => dynamic::flags(host, self.catalog).map(|flags| self.args.extend(flags)).err(),
        };
        if let Some((fault, node)) = fault.zip(host.settings.get("delivery")) {
            self.findings.push(UNSUPPORTED_DELIVERY.at(&node.span, format!("delivery {} {fault}", node.describe())));
        }
        let bootstrap = host.join.bootstraps().then(|| own("--bootstrap-kubeconfig", &paths.bootstrap_kubeconfig));
        (
            config,
            bootstrap
                .into_iter()
                .chain((host.join != Join::None).then(|| own("--kubeconfig", &paths.kubeconfig)))
                .collect(),
        )
    }
}

fn conflict(key: &str, stated: &Setting, path: &str, field: &str, other: &Setting) -> Option<Finding> {
    (!compare::same(path, stated, other)).then(|| {
        let message = format!(
            "{key} gives {}, but kubelet.{field} is {}",
            quoted(&stated.to_string()),
            quoted(&other.to_string())
        );
        CONFLICTING_SETTINGS.finding(message).at(other.span()).also(stated.span(), key)
    })
}

fn tenth_address(range: IpNet) -> Option<IpAddr> {
    let address = match range.network() {
        IpAddr::V4(start) => IpAddr::V4(start.to_bits().checked_add(10)?.into()),
        IpAddr::V6(start) => IpAddr::V6(start.to_bits().checked_add(10)?.into()),
    };
    range.contains(&address).then_some(address)
}
