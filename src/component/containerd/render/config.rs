//! What goes into containerd's config file, in the highest config version that the release reads.

use super::ENDPOINT;
use super::registries::RegistryLogin;
use super::settings::{Origin, Settings};
use crate::base::source::{Span, Spanned};
use crate::catalog::containerd::{Behaviour, Catalog, names};
use crate::catalog::value::Setting;
use crate::component::containerd::{DROP_IN_FOLDER, REGISTRY_FOLDER};
use crate::component::kubelet::config::Config;
use crate::component::kubelet::rules::network::socket_path;
use crate::diagnostic::{Finding, quoted};
use crate::profile::form::Named;
use crate::profile::host::CONFLICTING_SETTINGS;
use crate::profile::keys::containerd::{Containerd, Runtime};
use crate::syntax::toml::Path;
use crate::tree::file::File;

const RUNC: &str = "runc";
const RUNTIME_TYPE: &str = "runtime_type";

struct Builder<'a> {
    keys: &'a Containerd,
    section: &'a Span,
    kubelet: &'a Config,
    catalog: &'static Catalog,
    settings: Settings<'a>,
}

pub fn render(
    keys: &Spanned<Containerd>,
    kubelet: &Config,
    logins: &[RegistryLogin],
    findings: &mut Vec<Finding>,
) -> File {
    let catalog = Catalog::of(keys.value.version.value);
    let mut builder = Builder {
        keys: &keys.value,
        section: &keys.span,
        kubelet,
        catalog,
        settings: Settings::new(catalog, &keys.span, findings),
    };
    // The free-form settings come first, so that each typed one can yield to them or contradict them.
    if let Some(config) = keys.value.config.value() {
        let top = Path::default();
        builder.settings.merge(&top, config, "containerd.config");
    }
    builder.daemon();
    builder.images();
    builder.registries(logins);
    builder.runtimes();
    builder.cni();
    builder.settings.into_file()
}

impl<'a> Builder<'a> {
    /// Gives the origin of a setting that containerd shares with the kubelet.
    fn shared_origin(&self, key: &'static str, field: &str) -> Origin<'a> {
        let span = self.kubelet.get(field).and_then(Setting::span);
        let span = span.unwrap_or(self.section);
        Origin { key, span }
    }

    fn daemon(&mut self) {
        let keys = self.keys;
        let of_version = Origin {
            key: "containerd.version",
            span: &keys.version.span,
        };
        let of_endpoint = self.shared_origin("criEndpoint", ENDPOINT);
        let settings = &mut self.settings;
        settings.state(
            &Path::of(&["version"]),
            self.catalog.config_version(),
            of_version,
        );
        // Otherwise a CRI plugin that fails is only a warning, and the service counts as healthy.
        settings.imply(&Path::of(&["required_plugins"]), vec![names::CRI]);
        // Where an import replaces a plugin's whole table, it would undo this file.
        if !self.catalog.has(Behaviour::ReplacesPluginTables) {
            settings.imply(
                &Path::of(&["imports"]),
                vec![format!("{DROP_IN_FOLDER}/*.toml")],
            );
        }
        settings.state_or_imply(
            &names::root(),
            keys.root.as_str(),
            "containerd.root",
            &keys.root,
        );
        let Some(socket) = socket_path(self.kubelet.text(ENDPOINT)) else {
            return;
        };
        settings.state(&names::socket(), socket, of_endpoint);
        // Where it has a default of its own, the shims' socket no longer follows the first.
        let of_shims = Path::of(&["ttrpc", "address"]);
        if self
            .catalog
            .defaults
            .contains_key(&self.catalog.path_of(&of_shims))
        {
            settings.imply(&of_shims, format!("{socket}.ttrpc"));
        }
    }

    fn images(&mut self) {
        let (keys, settings) = (self.keys, &mut self.settings);
        if let Some(Spanned { value, span }) = keys.sandbox_image.stated() {
            let key = "containerd.sandboxImage";
            settings.state(
                &names::sandbox_image(),
                value.as_str(),
                Origin { key, span },
            );
        }
        let (name, snapshotter) = (names::snapshotter(), &keys.snapshotter);
        settings.state_or_imply(
            &name,
            snapshotter.as_str(),
            "containerd.snapshotter",
            snapshotter,
        );
        // The transfer service unpacks only for the snapshotters of its own `unpack_config`.
        let unpacking = Path::of(&[
            names::PLUGINS,
            "io.containerd.transfer.v1.local",
            "unpack_config",
        ]);
        if self.catalog.has(Behaviour::PullsThroughTransfer)
            && settings.text(&name).is_some_and(|name| name != "overlayfs")
            && !settings.has(&unpacking)
        {
            settings.imply(&names::of_image_service(&["use_local_image_pull"]), true);
        }
    }

    fn registries(&mut self, logins: &[RegistryLogin<'a>]) {
        let settings = &mut self.settings;
        let key = "containerd.registries";
        match self.keys.registries.stated() {
            Some(Spanned { value, span }) if !value.is_empty() => {
                settings.state(
                    &names::registry_folder(),
                    REGISTRY_FOLDER,
                    Origin { key, span },
                );
            }
            // The CRI refuses the folder beside the older way of naming mirrors.
            _ if settings.has(&names::registry("mirrors")) => {}
            // With the folder named from the start, a first mirror takes no restart.
            _ => settings.imply(&names::registry_folder(), REGISTRY_FOLDER),
        }
        for login in logins {
            let table = names::registry("configs").join(&[&login.host, "auth"]);
            let span = login.span;
            for (name, value) in [("username", login.username), ("password", &login.password)] {
                settings.state(&table.join(&[name]), value, Origin { key, span });
            }
        }
    }

    fn runtimes(&mut self) {
        let keys = self.keys;
        for runtime in keys.runtimes.items() {
            self.runtime(runtime);
        }
        let of_driver = self.shared_origin("cgroupDriver", "cgroupDriver");
        let is_systemd = self.kubelet.text("cgroupDriver") == "systemd";
        let (settings, default) = (&mut self.settings, &keys.default_runtime);
        let key = "containerd.defaultRuntime";
        settings.state_or_imply(&names::default_runtime(), default.as_str(), key, default);
        // In 1.x any runtime of the file's takes the place of the built-in one.
        settings.imply(&names::of_runtime(RUNC, &[RUNTIME_TYPE]), names::RUNC_TYPE);
        for handler in settings.keys_of(&names::runtimes()) {
            let shim = settings.text(&names::of_runtime(&handler, &[RUNTIME_TYPE]));
            if shim.is_some_and(is_runc) {
                let name = names::of_runtime(&handler, &["options", names::SYSTEMD_CGROUP]);
                settings.state(&name, is_systemd, of_driver);
            }
        }
    }

    fn runtime(&mut self, runtime: &'a Named<Runtime>) {
        let (handler, keys) = (&runtime.name, &runtime.value);
        let (settings, key) = (&mut self.settings, "containerd.runtimes");
        let type_name = names::of_runtime(handler, &[RUNTIME_TYPE]);
        settings.state_or_imply(&type_name, keys.shim.as_str(), key, &keys.shim);
        let options = names::of_runtime(handler, &["options"]);
        if let Some(stated) = keys.options.value() {
            settings.merge(&self.catalog.path_of(&options), stated, key);
        }
        let Some(Spanned { value, span }) = keys.binary.stated() else {
            return;
        };
        match settings.text(&type_name) {
            Some(shim) if !is_runc(shim) => {
                let message = format!(
                    "containerd.runtimes.{handler}.binary is an option of runc's shim, but the type is {}",
                    quoted(shim)
                );
                let finding = CONFLICTING_SETTINGS.at(span, message);
                let finding = finding.also(keys.shim.span(), "the type");
                let help = "remove `binary`; containerd finds the shim by its type";
                settings.findings.push(finding.with_help(help));
            }
            _ => settings.state(
                &options.join(&["BinaryName"]),
                value.as_str(),
                Origin { key, span },
            ),
        }
    }

    /// Both folders are always written, since Debian's builds have other defaults.
    fn cni(&mut self) {
        let (cni, settings) = (&self.keys.cni, &mut self.settings);
        let (one, several) = (names::cni_bin_dir(), names::cni_bin_dirs());
        let (folder, key) = (cni.bin_dir.as_str(), "containerd.cni.binDir");
        // The CRI refuses the list beside the single folder that it succeeds.
        if self.catalog.type_of(&several).is_some() && !settings.has(&one) {
            settings.state_or_imply(&several, vec![folder], key, &cni.bin_dir);
        } else {
            settings.state_or_imply(&one, folder, key, &cni.bin_dir);
        }
        let (folder, key) = (cni.conf_dir.as_str(), "containerd.cni.confDir");
        settings.state_or_imply(&names::cni_conf_dir(), folder, key, &cni.conf_dir);
    }
}

/// Says whether a runtime's type is one of the shims that take runc's options.
fn is_runc(shim: &str) -> bool {
    shim == names::RUNC_TYPE || shim == "io.containerd.runc.v1"
}
