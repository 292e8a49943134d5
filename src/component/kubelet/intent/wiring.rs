//! What connects the kubelet to its runtime, its API server and its own files.

use std::mem;

use super::UNSUPPORTED_DELIVERY;
use super::builder::Builder;
use crate::catalog::value::{Origin, Setting};
use crate::component::kubeadm::layout::KUBELET_CONFIG;
use crate::component::kubelet::args::Arg;
use crate::component::kubelet::config::drop_ins::lost_in_drop_in;
use crate::component::kubelet::{dynamic, layout};
use crate::profile::keys::cluster::Join;
use crate::profile::keys::kubelet::Delivery;

const CLIENT_CA: &str = "authentication.x509.clientCAFile";

impl Builder<'_> {
    pub fn runtime(&mut self) {
        let (driver, endpoint) = (&self.host.cgroup_driver, &self.host.cri_endpoint);
        self.state_or_imply(driver.field, driver.name(), driver.span());
        let runtime = self.user_flag("--container-runtime");
        let uses_docker = runtime.is_some_and(|runtime| runtime.value == "docker");
        if runtime.is_none() && self.catalog.behaviour.needs_remote_runtime_flag {
            self.args
                .push(Arg::new("--container-runtime", "remote", None));
        }
        if !uses_docker || endpoint.span().is_some() {
            self.state_or_imply(endpoint.field, endpoint, endpoint.span());
        }
    }

    pub fn access(&mut self) {
        let (paths, join) = (&self.host.paths, self.host.join.get());
        let has_server = join != Join::None;
        let authorization = if has_server { "Webhook" } else { "AlwaysAllow" };
        self.default("authentication.anonymous.enabled", false);
        self.default("authentication.webhook.enabled", has_server);
        self.default("authorization.mode", authorization);
        self.default("readOnlyPort", 0);
        self.default("staticPodPath", "/etc/kubernetes/manifests");

        let requests_certificate = self.user_sets("serverTLSBootstrap", Setting::is_true);
        let brings_certificate = self.user_sets("tlsCertFile", |file| !file.is_empty());
        let signs_its_own = !requests_certificate && !brings_certificate;
        if has_server || self.host.cluster.ca.is_set() || paths.ca.span().is_some() {
            self.default(CLIENT_CA, paths.ca.as_str());
        } else if self.catalog.behaviour.needs_an_authenticator && signs_its_own {
            // This minor exits without some way to authenticate. Its own certificate admits nobody.
            let folder = match self.user_flag("--cert-dir") {
                Some(flag) => flag.value.trim_end_matches('/'),
                None => layout::CERTIFICATE_FOLDER,
            };
            self.default(CLIENT_CA, format!("{folder}/kubelet.crt"));
        }
        if join.bootstraps() {
            self.default("rotateCertificates", true);
        }
        if join == Join::Certificate && !requests_certificate {
            self.default("tlsCertFile", paths.cert.as_str());
            self.default("tlsPrivateKeyFile", paths.key.as_str());
        }
    }

    /// Gives the flags that name the config.
    pub fn config_flags(&mut self) -> Vec<Arg> {
        let delivery = &self.host.delivery;
        let as_file = vec![Arg::new("--config", self.host.paths.config.as_str(), None)];
        let flags = match delivery.get() {
            Delivery::File | Delivery::Flags => return as_file,
            Delivery::DropIn => self.drop_in_flags(),
            Delivery::Dynamic => dynamic::flags(self.host).map(|flags| {
                self.args.extend(flags);
                as_file.clone()
            }),
        };
        flags.unwrap_or_else(|cause| {
            let message = format!("delivery `{}` {cause}", delivery.name());
            let finding = UNSUPPORTED_DELIVERY.finding(message).at(delivery.span());
            self.findings
                .push(finding.judged_by("kubelet", self.host.version.value.minor));
            as_file
        })
    }

    /// The error says why this host cannot have a drop-in.
    fn drop_in_flags(&mut self) -> Result<Vec<Arg>, String> {
        let (host, minor) = (self.host, self.host.version.value.minor);
        if host.join.get() != Join::Kubeadm {
            let join = host.join.name();
            return Err(format!("lies over kubeadm's config, but join is `{join}`"));
        }
        if !self.catalog.behaviour.drop_in_delivery {
            return Err(format!("is too new for kubelet {minor}"));
        }
        if !host.paths.config.ends_with(".conf") {
            return Err("needs paths.config to end in `.conf`".into());
        }
        if let Some(resolv_conf) = self.fields.get("resolvConf") {
            self.findings.extend(lost_in_drop_in(resolv_conf, minor));
        }
        let folder = host
            .paths
            .config
            .rsplit_once('/')
            .map_or("/", |(folder, _)| folder);
        Ok(vec![
            Arg::new("--config", KUBELET_CONFIG, None),
            Arg::new("--config-dir", folder, None),
        ])
    }

    /// Spells the stated fields as flags. nodepack's defaults are dropped, since they would beat
    /// the node's own config, but for those that must match the rendered containerd.
    pub fn move_fields_to_flags(&mut self) {
        let host = self.host;
        let shared = [host.cgroup_driver.field, host.cri_endpoint.field];
        for (field, setting) in mem::take(&mut self.fields) {
            let is_containerds_too = shared.contains(&field) && host.containerd.is_set();
            if matches!(setting.origin, Origin::Nodepack) && !is_containerds_too {
                continue;
            }
            if !self.write_as_flag(field, &setting) {
                let message = format!("delivery `flags` cannot pass on {field}, which has no flag");
                let finding = UNSUPPORTED_DELIVERY.finding(message).at(setting.span());
                self.findings.push(finding.at(self.host.delivery.span()));
            }
        }
    }

    /// Gives the flags that name the kubeconfigs.
    pub fn kubeconfig_flags(&self) -> Vec<Arg> {
        let (paths, join) = (&self.host.paths, self.host.join.get());
        let mut flags = Vec::new();
        if join.bootstraps() {
            let path = paths.bootstrap_kubeconfig.as_str();
            flags.push(Arg::new("--bootstrap-kubeconfig", path, None));
        }
        if join != Join::None {
            flags.push(Arg::new("--kubeconfig", paths.kubeconfig.as_str(), None));
        }
        flags
    }
}
