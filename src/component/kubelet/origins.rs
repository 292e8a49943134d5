//! Traces what was read from rendered files back to the lines of the profile that asked for it.

use super::config::{Config, MainFile};
use super::installed::Installed;
use super::unit;
use crate::catalog::value::{Setting, Value};
use crate::profile::host::Host;
use crate::profile::keys::kubelet::Delivery;

/// Gives each value that came through unchanged the origin that it has in the profile, so that a
/// finding about it points there. `intended` is what the profile means the kubelet to get.
pub fn adopt(read: &mut Installed, host: &Host, intended: Config) {
    for stated in unit::directives(host) {
        let value = unit::escaped(&stated);
        let mut lines = read.directives.iter_mut();
        let same =
            lines.rfind(|line| line.is(&stated.section, &stated.name) && line.value == value);
        if let Some(line) = same {
            line.span = stated.span;
        }
    }
    for stated in host.unit.environment.items() {
        if let Some(variable) = read.environment.get_mut(&*stated.name)
            && variable.value == stated.value
        {
            variable.span = stated.span.clone();
        }
    }
    // Behind a script, what was intended is the best that is known.
    if read.program.is_none() || has_same_values(&read.config, &intended) {
        read.config = intended;
        return;
    }
    adopt_config(&mut read.config, &intended);
    // kubeadm's config is not in the bundle. It is taken to hold the kubelet's defaults.
    if host.delivery.get() == Delivery::DropIn && read.config.main_file == MainFile::Unseen {
        read.config.main_file = intended.main_file;
    }
}

fn has_same_values(read: &Config, intended: &Config) -> bool {
    let same_args = read.args.len() == intended.args.len()
        && read
            .args
            .iter()
            .zip(&intended.args)
            .all(|(read, intended)| read.name == intended.name && read.value == intended.value);
    same_args && read.from_files == intended.from_files && read.all_flags_known
}

fn adopt_config(read: &mut Config, intended: &Config) {
    for arg in &mut read.args {
        let mut candidates = intended.args.iter();
        if let Some(same) = candidates.find(|same| same.name == arg.name && same.value == arg.value)
        {
            *arg = same.clone();
        }
    }
    for (name, setting) in read.settings.iter_mut() {
        adopt_setting(setting, intended.settings.get(name));
    }
    for (name, setting) in read.from_files.iter_mut() {
        adopt_setting(setting, intended.from_files.get(name));
    }
    for overridden in &mut read.overridden {
        let candidates = [&intended.from_files, &intended.settings];
        for candidate in candidates.map(|fields| fields.get(overridden.name)) {
            // One of nodepack's defaults has no line but its rendered one.
            adopt_setting(
                &mut overridden.lost,
                candidate.filter(|stated| stated.span().is_some()),
            );
        }
    }
    for (name, setting) in &mut read.defaulted {
        let same = intended.defaulted.iter().find(|(other, _)| other == name);
        adopt_setting(setting, same.map(|(_, same)| same));
    }
    // What was refused in the profile is not in the files, and has its finding already.
    read.faulty.extend(&intended.faulty);
}

fn adopt_setting(read: &mut Setting, intended: Option<&Setting>) {
    let Some(intended) = intended else { return };
    if read == intended && read.origin.flag() == intended.origin.flag() {
        *read = intended.clone();
    } else if let Value::Map(entries) = &mut read.value {
        for (key, entry) in entries {
            adopt_setting(entry, intended.map().get(key));
        }
    }
}
