//! Reservations, their presets and enforcement, and eviction thresholds.

use super::builder::{Builder, conflict, key_of, text_from};
use crate::base::source::{Span, Spanned};
use crate::catalog::value::{Map, Origin, Setting, Value};
use crate::component::kubelet::allocatable::Machine;
use crate::component::kubelet::unit::SLICE;
use crate::component::kubelet::{compare, preset};
use crate::profile::host::{CONFLICTING_SETTINGS, MISSING_SETTING};
use crate::profile::key::Keys;
use crate::profile::keys::kubelet::{Delivery, Preset, Resources};
use crate::profile::slot::{Defaulted, Mapped, Optional};

/// A reservation that `reserved.enforce` turns into a limit.
pub struct Enforced {
    /// Its entry in `enforceNodeAllocatable`.
    pub entry: &'static str,
    pub amounts_field: &'static str,
    pub cgroup_field: &'static str,
    pub slice: &'static str,
}

pub const ENFORCED: [Enforced; 2] = [
    Enforced {
        entry: "kube-reserved",
        amounts_field: "kubeReserved",
        cgroup_field: "kubeReservedCgroup",
        slice: SLICE,
    },
    Enforced {
        entry: "system-reserved",
        amounts_field: "systemReserved",
        cgroup_field: "systemReservedCgroup",
        slice: "system.slice",
    },
];

impl Builder<'_> {
    pub fn reservations(&mut self) {
        let reserved = &self.host.reserved;
        self.reservation(&reserved.kube);
        self.reservation(&reserved.system);
        if let Some(preset) = reserved.preset.stated() {
            self.preset(preset);
        }
        if let Some(span) = reserved.enforce.span()
            && reserved.enforce.get()
        {
            self.enforce(span);
        }
    }

    /// Changes the entries of a map field, which is created at `span` if need be.
    pub fn edit_map(&mut self, field: &'static str, span: &Span, edit: impl FnOnce(&mut Map)) {
        let empty = Setting::new(Value::Map(Map::new()), &Origin::File(span.clone()));
        let setting = self.fields.get_or_insert(field, empty.clone());
        if setting.is_null() {
            *setting = empty;
        }
        if let Value::Map(entries) = &mut setting.value {
            edit(entries);
        }
    }

    fn reservation(&mut self, key: &Mapped<Defaulted<Resources>>) {
        let (field, Some(span)) = (key.field, key.span()) else {
            return;
        };
        let known = self.catalog.choices("kubeReserved");
        for (resource, amount) in key.amounts() {
            let Some(amount) = amount.stated() else {
                continue;
            };
            if !known.iter().any(|choice| choice.value == resource) {
                continue;
            }
            let amount = text_from(&amount.value, &amount.span);
            match self
                .fields
                .get(field)
                .and_then(|own| own.map().get(resource))
            {
                Some(other) if !other.is_null() => {
                    if !compare::same(field, &amount, other) {
                        let key = format!("{}.{resource}", key_of(field));
                        let field = format!("{field}.{resource}");
                        self.findings.push(conflict(&key, &amount, &field, other));
                    }
                }
                _ => self.edit_map(field, span, |amounts| {
                    amounts.insert(resource.into(), amount);
                }),
            }
        }
    }

    fn max_pods(&self) -> i64 {
        let flag = self.user_flag("--max-pods");
        let by_flag = flag.and_then(|arg| arg.value.parse::<i32>().ok());
        let by_field = self.fields.get("maxPods").and_then(Setting::int);
        let default = || self.catalog.field("maxPods")?.default.as_ref()?.int();
        let max_pods = by_flag
            .map(i64::from)
            .or(by_field.filter(|pods| *pods != 0))
            .or_else(default);
        max_pods.unwrap_or_default().max(0)
    }

    fn preset(&mut self, Spanned { value, span }: &Spanned<Preset>) {
        let host = self.host;
        let machine = Machine::of(host);
        let reservation = match preset::reservation(*value, &machine, self.catalog, self.max_pods())
        {
            Ok(reservation) => reservation,
            Err(_) if host.machine.has_refused_value() => return,
            Err(key) => {
                let message = format!("reserved.preset `{}` needs machine.{key}", value.name());
                return self.findings.push(MISSING_SETTING.at(span, message));
            }
        };
        let lists_cpus = self.user_sets("reservedSystemCPUs", |cpus| !cpus.is_empty());
        for (resource, amount) in reservation.kube {
            let mut stated = host.reserved.kube.amounts();
            let is_removed = stated
                .any(|(name, amount)| name == resource && matches!(amount, Optional::Removed));
            if is_removed || (lists_cpus && resource == "cpu") {
                continue;
            }
            self.edit_map(host.reserved.kube.field, span, |amounts| {
                amounts
                    .entry(resource.into())
                    .or_insert(text_from(amount, span));
            });
        }
        if let Some(threshold) = reservation.memory_eviction
            && !self.has_user_flag_for("evictionHard")
        {
            self.edit_map("evictionHard", span, |signals| {
                let signal = signals.entry("memory.available".into());
                signal.or_insert(text_from(threshold, span));
            });
        }
    }

    fn enforce(&mut self, span: &Span) {
        const KEY: &str = "reserved.enforce";
        let has_amounts =
            |amounts: &Setting| amounts.map().values().any(|amount| !amount.is_null());
        let mut entries = vec![text_from("pods", span)];
        for enforced in ENFORCED {
            if self.user_sets(enforced.amounts_field, has_amounts) {
                entries.push(text_from(enforced.entry, span));
                let cgroup = text_from(format!("/{}", enforced.slice), span);
                self.state_by(KEY, enforced.cgroup_field, cgroup);
            }
        }
        if entries.len() == 1 && !self.host.reserved.preset.is_set() {
            let message = "reserved.enforce is true, \
                but neither reserved.kube nor reserved.system reserves anything";
            self.findings.push(MISSING_SETTING.at(span, message));
        }
        let entries = Setting::new(Value::List(entries), &Origin::File(span.clone()));
        self.state_by(KEY, "enforceNodeAllocatable", entries);
        if let Some(driver) = self.fields.get("cgroupDriver")
            && driver.text() == "cgroupfs"
        {
            let message =
                "reserved.enforce works through systemd slices, but cgroupDriver is `cgroupfs`";
            let finding = CONFLICTING_SETTINGS.at(span, message);
            self.findings
                .push(finding.also(driver.span(), "cgroupDriver"));
        }
    }

    /// Writes out the default thresholds, since in the main file one named signal would switch the
    /// others off.
    pub fn keep_eviction_defaults(&mut self) {
        let stated = self.fields.get_mut("evictionHard");
        let Some(Value::Map(signals)) = stated.map(|setting| &mut setting.value) else {
            return;
        };
        let field = self.catalog.field("evictionHard");
        let defaults = field.and_then(|field| field.default.as_ref());
        for (signal, default) in defaults.into_iter().flat_map(Setting::map) {
            let default = Setting::new(default.value.clone(), &Origin::Nodepack);
            let threshold = signals.entry(signal.clone()).or_insert(default);
            // A drop-in cannot take a signal away, only switch it off.
            if threshold.is_null() && self.host.delivery.get() == Delivery::DropIn {
                threshold.value = Value::Text("0%".into());
            }
        }
    }
}
