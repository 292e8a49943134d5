//! The cgroup driver, which the kubelet and runc must agree on.

use super::{Context, kubelet, losses};
use crate::base::source::Span;
use crate::base::suggest;
use crate::catalog::containerd::names::{self, SYSTEMD_CGROUP};
use crate::catalog::value::Setting;
use crate::component::containerd::config::Config;
use crate::component::containerd::cri::Driver;
use crate::component::containerd::ignored::{Cause, Ignored};
use crate::component::kubelet::config::Config as KubeletConfig;
use crate::diagnostic::{Finding, Severity, quoted, rules};

rules! {
    DRIVER_DIFFERS = "containerd-driver-differs", Ignored,
        "If `SystemdCgroup` and `cgroupDriver` differ, pods are killed and restarted without end, which is an error. A kubelet that asks containerd 2 for the driver ignores its own setting instead.",
        "use systemd on both sides";
    DRIVER_UNSET = "containerd-driver-unset", Error,
        "`SystemdCgroup` is false unless it is set, and under a kubelet that uses systemd, pods are then killed and restarted without end. A kubelet that asks containerd 2 follows it to cgroupfs, which is a warning.",
        "set `SystemdCgroup = true` in the runtime's `options` table";
    RUNTIME_DRIVER = "containerd-runtime-driver", Warning,
        "Each runtime has its own `SystemdCgroup`. Pods of one that differs from the node's driver fail, or lose their devices when systemd reloads.",
        "give every runtime of runc's type the same `SystemdCgroup`";
}

const FIELD: &str = "cgroupDriver";

fn name_of(is_systemd: bool) -> &'static str {
    if is_systemd { "systemd" } else { "cgroupfs" }
}

pub(super) fn check(cx: &mut Context, kubelet: Option<&KubeletConfig>) {
    let cri = cx.config.cri();
    let own = kubelet.and_then(|kubelet| kubelet::known(kubelet, FIELD));
    let asks = kubelet.is_some_and(|kubelet| kubelet.gate("KubeletCgroupDriverFromCRI"));
    let reported = if asks { cri.reports_systemd } else { None };
    let own_is_systemd = own.map(|own| own.text() == "systemd");
    let default = cri.drivers.iter().find(|driver| driver.is_default);
    let Some(node_is_systemd) = reported
        .or(own_is_systemd)
        .or(default.map(Driver::is_systemd))
    else {
        return;
    };
    if let Some(default) = default {
        let stated = kubelet.and_then(|kubelet| kubelet.explicit(FIELD));
        if default.is_systemd() != node_is_systemd {
            let node = name_of(node_is_systemd);
            let outcome =
                format!("but the kubelet's {FIELD} is {node}, so pods restart without end");
            mismatch(cx, default, own, &outcome, Severity::Error);
        } else if stated.is_some() && own_is_systemd.is_some_and(|own| own != node_is_systemd) {
            let (node, own_name) = (name_of(node_is_systemd), name_of(!node_is_systemd));
            let outcome = format!(
                "so the kubelet follows containerd to {node} although its {FIELD} is {own_name}"
            );
            mismatch(cx, default, own, &outcome, Severity::Warning);
        }
    }
    // Where the default runtime has its finding, the others that are like it need none.
    let is_reported = |driver: &Driver| {
        default.is_some_and(|default| default.is_systemd() == driver.is_systemd())
    };
    for driver in &cri.drivers {
        if driver.is_systemd() != node_is_systemd
            && !is_reported(driver)
            && driver.runtime.has_runc_options()
            && let Some(table) = cx.config.span(&driver.runtime.table)
        {
            let message = format!(
                "{}, but the node's cgroup driver is {}",
                state(driver),
                name_of(node_is_systemd)
            );
            cx.report(
                RUNTIME_DRIVER
                    .finding(message)
                    .at(driver.setting.span.as_ref())
                    .at(Some(&table)),
            );
        }
    }
}

fn state(driver: &Driver) -> String {
    let value = if driver.setting.span.is_some() {
        driver.setting.value.to_string()
    } else {
        "not set".into()
    };
    format!(
        "{SYSTEMD_CGROUP} is {value} for the runtime {}",
        quoted(&driver.runtime.handler)
    )
}

fn mismatch(
    cx: &mut Context,
    driver: &Driver,
    own: Option<&Setting>,
    outcome: &str,
    severity: Severity,
) {
    let config = cx.config;
    let message = format!("{}, {outcome}", state(driver));
    let with_kubelet = |mut finding: Finding| {
        finding.subject.setting = Some(SYSTEMD_CGROUP.into());
        finding
            .also(own.and_then(Setting::span), FIELD)
            .with_severity(severity)
    };
    if let Some(span) = &driver.setting.span {
        return cx.report(with_kubelet(DRIVER_DIFFERS.at(span, message)));
    }
    let options = config.catalog.path_of(&driver.runtime.options());
    let mut finding = DRIVER_UNSET
        .finding(message)
        .with_help(format!("set `{SYSTEMD_CGROUP} = true` in `[{options}]`"));
    if let Some((attempt, cause)) = attempt(config, driver) {
        finding.message += &format!("; {cause}");
        finding = finding
            .at(cx.files.start().as_ref())
            .also(Some(&attempt), "this has no effect");
    }
    let table = config
        .span(&driver.runtime.table)
        .or_else(|| cx.files.start());
    cx.report_lack(with_kubelet(finding.at(table.as_ref())));
}

/// Finds a line that was meant to set the driver, and says why it does not.
fn attempt(config: &Config, driver: &Driver) -> Option<(Span, String)> {
    let is_like_it = |key: &str| suggest::is_slip(key, [SYSTEMD_CGROUP]);
    let is_of_another_runtime = |ignored: &Ignored| {
        let name = ignored.name();
        name.starts_with(&names::runtimes()) && !name.starts_with(&driver.runtime.table)
    };
    let mut attempts = config.ignored.iter().filter(|ignored| {
        is_like_it(ignored.path.name())
            && ignored.value.as_bool() == Some(true)
            && !is_of_another_runtime(ignored)
    });
    if let Some(ignored) = attempts.find(|ignored| ignored.cause != Cause::Disabled) {
        let key = quoted(ignored.path.name());
        let cause = match losses::reason(config, ignored) {
            Some(reason) => format!("{key} is lost because {}", reason.clause),
            None => format!(
                "{key} is unknown in {}",
                quoted(&format!("[{}]", ignored.path.parent()))
            ),
        };
        return Some((ignored.span.clone(), cause));
    }
    let options = driver.runtime.options();
    let keys = config
        .keys(&options)
        .into_iter()
        .filter(|key| is_like_it(key));
    let mut written = keys.filter_map(|key| Some((config.span(&options.join(&[&key]))?, key)));
    written
        .next()
        .map(|(span, key)| (span, format!("{} is no option of runc", quoted(&key))))
}
