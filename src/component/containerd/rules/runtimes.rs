//! The runtimes. Mirrors `ValidatePluginConfig` of 1.x and `ValidateRuntimeConfig` of 2.x.

use super::startup::{CONFLICT, NO_CRI};
use super::{Context, losses};
use crate::base::suggest;
use crate::catalog::containerd::Behaviour;
use crate::catalog::containerd::names::{self, RUNC_TYPE, SYSTEMD_CGROUP};
use crate::component::containerd::meaning::{FIRST_SHIMS, LINUX_TYPE, Runtime};
use crate::diagnostic::{Finding, Severity, quoted, rules};
use crate::syntax::toml;

rules! {
    NO_DEFAULT_RUNTIME = "containerd-no-default-runtime", Error,
        "The CRI does not load unless `default_runtime_name` is among the `runtimes`. In 1.x any `runtimes` table drops the built-in `runc`.",
        "define that runtime, or name one that is defined";
    BAD_RUNTIME = "containerd-bad-runtime", Error,
        "No pod of a runtime starts if its `runtime_type` is missing or gone, or if an option has the wrong type. For any but the default runtime this is a warning.",
        "set `runtime_type = \"io.containerd.runc.v2\"`, or the type of that runtime's own shim";
    OBSOLETE_SETTING = "containerd-obsolete-setting", Error,
        "`systemd_cgroup`, `no_pivot`, `runtime_engine` and `runtime_root` belong to the first shim. With any other, 1.x does not load the CRI.",
        "remove it, and use the runtime's `options` table";
}

pub(super) fn check(cx: &mut Context) {
    let config = cx.config;
    let runtimes = config.runtimes();
    let handler = config.default_handler();
    match runtimes.iter().find(|runtime| runtime.handler == handler) {
        Some(default) => settings_of_first_shim(cx, default),
        None => undefined_default(cx, &handler, &runtimes),
    }
    for runtime in &runtimes {
        let severity = if runtime.handler == handler {
            Severity::Error
        } else {
            Severity::Warning
        };
        shim(cx, runtime, severity);
        option_types(cx, runtime, severity);
        conflicts(cx, runtime);
    }
}

fn undefined_default(cx: &mut Context, handler: &str, runtimes: &[Runtime]) {
    let config = cx.config;
    let stated = config.span(&names::default_runtime());
    let mut message = format!(
        "default_runtime_name is {}, which is not among the runtimes, {NO_CRI}",
        quoted(handler)
    );
    let table = names::of_runtime(handler, &[]);
    let lost = config
        .ignored
        .iter()
        .filter(|ignored| ignored.name().starts_with(&table));
    let mut help = suggest::did_you_mean(
        handler,
        runtimes.iter().map(|runtime| runtime.handler.as_str()),
    );
    if let Some(reason) = lost
        .filter_map(|ignored| losses::reason(config, ignored))
        .next()
    {
        message += &format!("; its table is lost because {}", reason.clause);
        help = Some(reason.help);
    } else if config
        .catalog
        .default_of(&table.join(&["runtime_type"]))
        .is_some_and(|shim| !toml::is_zero(&shim))
    {
        message += "; a `runtimes` table drops the built-in one";
        help = Some(format!(
            "add a table for {handler}, with `runtime_type = \"{RUNC_TYPE}\"`"
        ));
    }
    let finding = NO_DEFAULT_RUNTIME.finding(message).at(stated.as_ref());
    cx.report_lack(
        finding
            .at(config.span(&names::runtimes()).as_ref())
            .with_help(help),
    );
}

fn settings_of_first_shim(cx: &mut Context, default: &Runtime) {
    if default.shim != LINUX_TYPE {
        obsolete(
            cx,
            &names::of_runtime_service(&["systemd_cgroup"]),
            SYSTEMD_CGROUP,
        );
        obsolete(
            cx,
            &names::of_runtime_service(&["containerd", "no_pivot"]),
            "NoPivotRoot",
        );
    }
}

fn obsolete(cx: &mut Context, name: &toml::Path, option: &str) {
    if let Some(setting) = cx.config.in_use(name) {
        let message = format!(
            "{} works only with the runtime_type {LINUX_TYPE}, {NO_CRI}",
            name.name()
        );
        let help = format!("remove it, and set `{option}` in the runtime's `options` table");
        cx.report(
            OBSOLETE_SETTING
                .finding(message)
                .at(setting.span.as_ref())
                .with_help(help),
        );
    }
}

/// Mirrors `resolveRuntimePath` in core/runtime/v2/shim_manager.go.
fn shim(cx: &mut Context, runtime: &Runtime, severity: Severity) {
    let config = cx.config;
    let finding = |fault: &str| -> Finding {
        let message = format!(
            "the runtime {} {fault}, so none of its pods starts",
            quoted(&runtime.handler)
        );
        let finding = BAD_RUNTIME.finding(message).with_severity(severity);
        let stated = config.span(&runtime.table.join(&["runtime_type"]));
        finding
            .at(stated.as_ref())
            .at(config.span(&runtime.table).as_ref())
    };
    let shim = runtime.shim.as_str();
    let has_path = config
        .in_use(&runtime.table.join(&["runtime_path"]))
        .is_some();
    let is_name = shim.contains('.') && !shim.starts_with('.') && !shim.contains('/');
    if shim.is_empty() {
        cx.report_lack(finding("has no runtime_type"));
    } else if has_path {
        // The path is run, whatever the type is called.
    } else if FIRST_SHIMS.contains(&shim) && !config.catalog.has(Behaviour::HasFirstShims) {
        cx.report(finding(&format!(
            "has the runtime_type {shim}, which was removed in 2.0"
        )));
    } else if !is_name && !shim.starts_with('/') {
        cx.report(finding(&format!(
            "has the runtime_type {}, which is no shim's name or path",
            quoted(shim)
        )));
    }
}

/// Mirrors `GenerateRuntimeOptions`, which runs for each pod.
fn option_types(cx: &mut Context, runtime: &Runtime, severity: Severity) {
    let config = cx.config;
    if !runtime.has_runc_options() {
        return;
    }
    for (name, schema) in &config.catalog.runc_options.keys {
        if let Some(option) = config.runc_option(runtime, name)
            && schema.of.convert(&option.value).is_none()
        {
            let message = format!(
                "{name} must be {}, but is {}, so no pod of the runtime {} starts",
                schema.of.describe(),
                toml::describe(&option.value),
                quoted(&runtime.handler)
            );
            let finding = BAD_RUNTIME.finding(message).at(option.span.as_ref());
            cx.report(
                finding
                    .with_severity(severity)
                    .with_help("write the value as that type"),
            );
        }
    }
}

fn conflicts(cx: &mut Context, runtime: &Runtime) {
    const NO_DEVICES: &str = "privileged_without_host_devices";
    let config = cx.config;
    if runtime.shim != LINUX_TYPE {
        obsolete(cx, &runtime.table.join(&["runtime_engine"]), "BinaryName");
        obsolete(cx, &runtime.table.join(&["runtime_root"]), "Root");
    }
    let all_allowed = format!("{NO_DEVICES}_all_devices_allowed");
    if let Some(setting) = config.in_use(&runtime.table.join(&[&all_allowed]))
        && config.in_use(&runtime.table.join(&[NO_DEVICES])).is_none()
    {
        let finding = CONFLICT.finding(format!(
            "{all_allowed} is set without {NO_DEVICES}, {NO_CRI}"
        ));
        cx.report(
            finding
                .at(setting.span.as_ref())
                .with_help("set both, or neither"),
        );
    }
    if runtime.table.name() == "untrusted_workload_runtime"
        && let Some(other) = config.span(&names::of_runtime(&runtime.handler, &[]))
    {
        let message = format!(
            "untrusted_workload_runtime and the runtime `untrusted` are both defined, {NO_CRI}"
        );
        cx.report(
            CONFLICT
                .at(&other, message)
                .also(config.span(&runtime.table).as_ref(), "the other"),
        );
    }
}
