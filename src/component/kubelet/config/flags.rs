//! The command line's part of the configuration.
//!
//! Mirrors `kubeletConfigFlagPrecedence` in `cmd/kubelet/app/server.go`.

use std::mem;

use super::{Config, FEATURE_GATES, Overridden, label};
use crate::base::secret;
use crate::catalog::value::{Map, Origin, Setting, Value};
use crate::catalog::{Flag, Syntax};
use crate::component::kubelet::args::{Arg, BAD_FLAG_VALUE};
use crate::component::kubelet::decode::Fields;
use crate::component::kubelet::flag_value;
use crate::diagnostic::{Finding, quoted};
use crate::syntax::systemd::UNKNOWN;

impl Config {
    /// The settings that the flags give, under the names that `settings` uses.
    pub(super) fn parse_flags(&mut self, args: &[Arg], findings: &mut Vec<Finding>) -> Fields {
        let mut flags = Fields::new();
        for arg in args {
            let Some(flag) = arg.flag(self.version.minor, findings) else {
                continue;
            };
            let Some(mut setting) = self.parse_value(flag, arg, findings) else {
                continue;
            };
            if let Some(earlier) = flags.remove(flag.setting()) {
                self.repeat(flag, earlier, &mut setting);
            }
            flags.insert(flag.setting(), setting);
        }
        flags
    }

    /// `None` if the value is unknown, refused, or one that the flag passes over.
    fn parse_value(
        &mut self,
        flag: &Flag,
        arg: &Arg,
        findings: &mut Vec<Finding>,
    ) -> Option<Setting> {
        let name = flag.setting();
        if arg.value.contains(UNKNOWN) {
            self.faulty.push(name);
            return None;
        }
        let ignores_empty = matches!(flag.syntax, Some(Syntax::Ip | Syntax::ReservedMemory));
        if ignores_empty && arg.value.is_empty() {
            return None;
        }
        let origin = Origin::Flag(flag.name, arg.span.clone());
        match flag_value::parse(flag, &arg.value, &origin, self.catalog) {
            Ok(mut setting) => {
                place_keys(flag, arg, &mut setting);
                Some(setting)
            }
            Err(cause) => {
                let message = format!(
                    "{} cannot be {}: {cause}",
                    label(name, Some(flag.name)),
                    quoted(&secret::shown(name, &arg.value))
                );
                findings.push(
                    BAD_FLAG_VALUE
                        .finding(message)
                        .at(arg.span.as_ref())
                        .judged_by("kubelet", self.version.minor),
                );
                self.faulty.push(name);
                None
            }
        }
    }

    /// A repeated list or map flag accumulates into `later`; of any other the last wins.
    /// What has accumulated is moved and not copied, since a flag may stand thousands of times.
    fn repeat(&mut self, flag: &Flag, mut earlier: Setting, later: &mut Setting) {
        let name = flag.setting();
        match (&mut earlier.value, &mut later.value) {
            (Value::Map(all), Value::Map(added)) => {
                self.accumulate(name, all, mem::take(added));
                mem::swap(all, added);
            }
            (Value::List(all), Value::List(added)) if flag.syntax != Some(Syntax::Taints) => {
                all.append(added);
                mem::swap(all, added);
            }
            _ => self.overridden.push(Overridden {
                name,
                lost: earlier,
            }),
        }
    }

    fn accumulate(&mut self, name: &'static str, all: &mut Map, added: Map) {
        for (key, mut entry) in added {
            if let Some(mut earlier) = all.remove(&key) {
                if let (Value::List(values), Value::List(more)) =
                    (&mut earlier.value, &mut entry.value)
                {
                    values.append(more);
                    mem::swap(values, more);
                } else if earlier != entry {
                    let origin = earlier.origin.clone();
                    let lost = Setting::new(Value::Map([(key.clone(), earlier)].into()), &origin);
                    self.overridden.push(Overridden { name, lost });
                }
            }
            all.insert(key, entry);
        }
    }

    /// Gates merge by key. Every other flag replaces the files' value whole.
    pub(super) fn apply_flags(&mut self, flags: Fields) {
        for (name, mut setting) in flags {
            if let Some(lost) = self.settings.remove(name) {
                if name == FEATURE_GATES {
                    let mut gates = lost.map().clone();
                    gates.extend(setting.map().clone());
                    setting.value = Value::Map(gates);
                }
                self.overridden.push(Overridden { name, lost });
            }
            self.settings.insert(name, setting);
        }
    }
}

/// Points each entry of a map at its own line, where the argument was put together from several.
fn place_keys(flag: &Flag, arg: &Arg, setting: &mut Setting) {
    let Value::Map(map) = &mut setting.value else {
        return;
    };
    for (key, span) in &arg.key_spans {
        if let Some(entry) = map.get_mut(key) {
            entry.origin = Origin::Flag(flag.name, Some(span.clone()));
        }
    }
}
