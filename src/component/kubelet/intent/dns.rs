//! The cluster DNS and its domain.

use super::SERVICE_RANGE_ASSUMED;
use super::builder::{Builder, text_from};
use crate::catalog::value::{Origin, Setting, Value};
use crate::component::kubeadm::handover::dns_address;
use crate::profile::keys::cluster::{ASSUMED_SERVICE_RANGE, Join};

use crate::profile::reader::BAD_VALUE;

impl Builder<'_> {
    pub fn dns(&mut self) {
        self.dns_servers();
        self.dns_domain();
    }

    /// Says whether kubeadm's defaults stand in for what the profile leaves out. A config beneath
    /// the profile's has the cluster's real values.
    fn assumes_defaults(&self) -> bool {
        self.host.join.get() != Join::None && !self.host.delivery.get().has_foreign_base()
    }

    fn dns_servers(&mut self) {
        let cluster = &self.host.cluster;
        let field = cluster.dns.field;
        if let Some(span) = cluster.dns.span() {
            let addresses = cluster
                .dns
                .items()
                .iter()
                .map(|address| &address.value.text);
            return self.state(field, servers(addresses, Origin::File(span.clone())));
        }
        if self.user_sets(field, |servers| !servers.is_null()) {
            return;
        }
        if let Some(services) = cluster.service_cidr.items().first() {
            let (range, span) = (services.value.value, &services.span);
            match dns_address(range) {
                Some(address) => self.imply(field, servers([address], Origin::File(span.clone()))),
                None => {
                    let message = format!(
                        "cluster.serviceCIDR {range} has no tenth address for the cluster DNS"
                    );
                    self.findings.push(BAD_VALUE.at(span, message));
                }
            }
            return;
        }
        // `kubelet.clusterDNS: null` takes the assumed address away.
        let is_removed = self.fields.contains_key(field);
        if self.assumes_defaults() && !is_removed && !cluster.service_cidr.is_set() {
            let message = format!(
                "cluster.serviceCIDR is not set, so kubeadm's default {ASSUMED_SERVICE_RANGE} is assumed"
            );
            let span = cluster.span().unwrap_or(&self.host.version.span);
            self.findings.push(SERVICE_RANGE_ASSUMED.at(span, message));
            let address = ASSUMED_SERVICE_RANGE.parse().ok().and_then(dns_address);
            self.imply(field, servers(address, Origin::Nodepack));
        }
    }

    fn dns_domain(&mut self) {
        let cluster = &self.host.cluster;
        let domain = &cluster.domain;
        let is_standalone_with_dns = self.host.join.get() == Join::None
            && (cluster.dns.is_set() || cluster.service_cidr.is_set());
        if let Some(span) = domain.span() {
            self.state(domain.field, text_from(domain.as_str(), span));
        } else if self.assumes_defaults() || is_standalone_with_dns {
            self.default(domain.field, domain.as_str());
        }
    }
}

fn servers(addresses: impl IntoIterator<Item = impl ToString>, origin: Origin) -> Setting {
    let addresses = addresses.into_iter();
    let items = addresses.map(|address| Setting::of_text(address.to_string(), &origin));
    Setting::new(Value::List(items.collect()), &origin)
}
