//! A profile's top-level keys, spelt as the fields and flags that its kubelet needs.

mod builder;
mod dns;
mod identity;
mod providers;
pub mod resources;
mod user_flags;
mod wiring;

use std::sync::Arc;

use serde_json::{Value as Json, json};

use self::builder::Builder;
use super::args::Arg;
use super::config::{Config, Inputs, MainFile};
use super::decode::{self, Decoded, Fields, Reading};

use crate::catalog::value::{Setting, Value};
use crate::diagnostic::{Finding, rules};
use crate::profile::host::Host;
use crate::profile::keys::kubelet::Delivery;

rules! {
    SERVICE_RANGE_ASSUMED = "assumed-service-cidr", Note,
        "The cluster DNS address follows from the service range. If kubeadm's default is not the cluster's, pods resolve no names.",
        "set `cluster.serviceCIDR`";
    UNSUPPORTED_DELIVERY = "unsupported-delivery", Blocking,
        "`dropIn` needs kubeadm's config beneath it and 1.30 or later. `dynamic` needs an API server and 1.23 or earlier. `flags` needs a flag for each setting.",
        "use `delivery: file`";
}

pub struct Intent {
    file: Decoded,
    /// The config file's fields, nested.
    pub body: Arc<Json>,
    pub config_args: Vec<Arg>,
    pub kubeconfig_args: Vec<Arg>,
    pub args: Vec<Arg>,
}

impl Intent {
    pub fn of(host: &Host, findings: &mut Vec<Finding>) -> Self {
        let minor = host.version.value.minor;
        let catalog = host.catalog();
        let mut file = host
            .kubelet
            .value()
            .map(|fields| decode::decode(fields, minor, Reading::ByField, findings))
            .unwrap_or_default();
        let user_args = user_flags::read(host, findings);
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
        builder.credential_providers();
        builder.keep_eviction_defaults();
        let config_args = builder.config_flags();
        let kubeconfig_args = builder.kubeconfig_flags();
        remove_nulls(&mut builder.fields);
        if host.delivery.get() == Delivery::Flags {
            builder.move_fields_to_flags();
        }
        let Builder {
            fields, mut args, ..
        } = builder;
        file.fields = fields;
        args.extend(user_args);
        Self {
            body: Arc::new(nested(&file)),
            file,
            config_args,
            kubeconfig_args,
            args,
        }
    }

    /// Gives the config file's fields, by their paths.
    pub fn fields(&self) -> impl Iterator<Item = (&'static str, &Setting)> {
        self.file
            .fields
            .iter()
            .map(|(path, setting)| (*path, setting))
    }

    /// Works out what the kubelet is meant to make of it.
    pub fn effective(&self, host: &Host, findings: &mut Vec<Finding>) -> Config {
        let args = [&self.kubeconfig_args[..], &self.config_args, &self.args].concat();
        let (empty, own) = (Decoded::default(), std::slice::from_ref(&self.file));
        let (file, drop_ins) = if host.delivery.get() == Delivery::DropIn {
            (&empty, own)
        } else {
            (&self.file, &[][..])
        };
        let main_file = if host.delivery.get() == Delivery::Flags {
            MainFile::Unseen
        } else {
            MainFile::Given
        };
        Config::new(
            &Inputs {
                version: &host.version.value,
                main_file,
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
        let Value::Map(map) = &mut setting.value else {
            return !setting.is_null();
        };
        let was_empty = map.is_empty();
        map.retain(|_, entry| !entry.is_null());
        // An empty map is not an absent one to every check, so none is left behind by accident.
        was_empty || !map.is_empty() || *path == "evictionHard"
    });
}

fn nested(file: &Decoded) -> Json {
    let mut body = json!({});
    for (path, setting) in &file.fields {
        *place_of(&mut body, &mut path.split('.')) = setting.to_json();
    }
    for (keys, value) in &file.untyped {
        *place_of(&mut body, &mut keys.iter().map(String::as_str)) = value.clone();
    }
    body
}

/// Finds the value under `keys`, and makes the objects that lead to it.
fn place_of<'a>(body: &'a mut Json, keys: &mut dyn Iterator<Item = &str>) -> &'a mut Json {
    keys.fold(body, |parent, key| {
        if !parent.is_object() {
            *parent = json!({});
        }
        &mut parent[key]
    })
}
