//! The keys of the containerd component.

use std::path::PathBuf;

use super::FOLDER;
use super::kubelet::Unit;
use super::login::Login;
use crate::base::names;
use crate::base::source::Spanned;
use crate::catalog::containerd::Version;
use crate::catalog::containerd::names::RUNC_TYPE;
use crate::profile::form::{
    Either, FreeMap, List, LocalPath, Map, Named, Scalar, Section, Spelling, Switch, Text,
};
use crate::profile::grammar::{self, WebAddress};
use crate::profile::key::{defaulted, keys, optional, required, section};
use crate::profile::slot::{Defaulted, Optional};
use crate::syntax::go::image;
use crate::syntax::yaml::Tree;

/// The name under `registries` that stands for every registry without an entry.
pub const ANY_REGISTRY: &str = "_default";

pub(super) const SECTION: &str = "containerd";
const ADDRESS: Scalar<WebAddress> = Scalar("URL", registry_address);

keys! {
    pub struct Containerd {
        /// The version that the node has, such as `2.1` or `2.1.4`, which decides the format of the config
        "version" version: Spanned<Version> = required(Scalar("version", Version::supported)),
        /// The image of each pod's pause container
        "sandboxImage" sandbox_image: Optional<String> =
            optional(Text("image", image_reference)).otherwise("containerd's own"),
        /// Registries, each under its name in images, such as `docker.io`. `_default` stands for all others
        "registries" registries: Optional<Vec<Named<Registry>>> = optional(Map {
            keys: Text("NAME", registry_name),
            values: Section::<Registry>::FORM,
        }),
        /// Runtimes beside `runc`, each under the handler that its RuntimeClass names
        "runtimes" runtimes: Optional<Vec<Named<Runtime>>> = optional(Map {
            keys: Text("HANDLER", handler),
            values: Section::<Runtime>::FORM,
        }),
        /// The runtime of pods without a RuntimeClass
        "defaultRuntime" default_runtime: Defaulted<String> =
            defaulted(Text("handler", handler), "runc").explained_with(SECTION),
        /// The plugin that stores the layers of images, which must suit the file system of `root`
        "snapshotter" snapshotter: Defaulted<String> =
            defaulted(Text("name", snapshotter), "overlayfs").explained_with(SECTION),
        /// The folder in which images and containers are kept
        "root" root: Defaulted<String> = defaulted(FOLDER, "/var/lib/containerd").explained_with(SECTION),
        /// Where the network plugins and their configs are
        "cni" cni: Defaulted<Cni> = section::<Cni>(),
        /// Additions to containerd's systemd unit
        "unit" unit: Defaulted<Unit> = section::<Unit>(),
        /// Any other setting, under the tables that the config file of that version has
        "config" config: Optional<Tree> = optional(FreeMap),
    }
}

keys! {
    pub struct Cni {
        /// The folder of the network plugins
        "binDir" bin_dir: Defaulted<String> = defaulted(FOLDER, "/opt/cni/bin").explained_with(SECTION),
        /// The folder of the networks' configs
        "confDir" conf_dir: Defaulted<String> =
            defaulted(FOLDER, "/etc/cni/net.d").explained_with(SECTION),
    }
}

keys! {
    pub struct Registry {
        /// Mirrors to pull from, which are tried in this order and before the registry itself
        "mirrors" mirrors: Optional<Vec<Spanned<Spelling<WebAddress, Mirror>>>> =
            optional(List(Either(ADDRESS, Section::<Mirror>::FORM))),
        /// A server to ask in the place of the registry itself
        "server" server: Optional<WebAddress> = optional(ADDRESS),
        /// A file with a CA to trust, beside the system's, for the mirrors and the server
        "ca" ca: Optional<PathBuf> = optional(LocalPath),
        /// Whether any certificate is accepted from the mirrors and `server`, or from the registry itself if there
        /// are neither
        "skipVerify" skip_verify: Defaulted<bool> = defaulted(Switch, "false"),
        /// The login for the registry itself, or for `server`
        "auth" auth: Optional<Login> = optional(Section::<Login>::FORM),
    }
}

keys! {
    pub struct Mirror {
        /// The mirror's address
        "url" url: Spanned<WebAddress> = required(ADDRESS),
        /// Whether the URL's path is the root of the API already, so that no `/v2` is added
        "overridePath" override_path: Defaulted<bool> = defaulted(Switch, "false"),
        /// The login for this mirror
        "auth" auth: Optional<Login> = optional(Section::<Login>::FORM),
    }
}

keys! {
    pub struct Runtime {
        /// The shim through which containerd runs this runtime's containers
        "type" shim: Defaulted<String> = defaulted(Text("runtime type", runtime_type), RUNC_TYPE),
        /// The program that runc's shim calls in the place of runc
        "binary" binary: Optional<String> = optional(Text("program", program)),
        /// The shim's options, as in the runtime's `options` table
        "options" options: Optional<Tree> = optional(FreeMap),
    }
}

fn image_reference(text: &str) -> Result<(), String> {
    grammar::require(
        image::name(text).is_some(),
        "an image such as registry.k8s.io/pause:3.10, without a scheme",
    )
}

/// The name also becomes that of a folder.
fn registry_name(text: &str) -> Result<(), String> {
    let is_host = !text.contains('/')
        && (text.contains(['.', ':']) || text == "localhost")
        && text.len() <= 240
        && image::name(&format!("{text}/image")).is_some();
    grammar::require(
        is_host || text == ANY_REGISTRY,
        "a registry as images name it, such as docker.io or registry.example.org:5000, or `_default`",
    )
}

/// containerd keeps only the scheme, host and path (`parseHostConfig` in core/remotes/docker/config/hosts.go).
fn registry_address(text: &str) -> Result<WebAddress, String> {
    let address = grammar::web_address(text)?;
    let url = &address.value;
    grammar::require(
        url.username().is_empty() && url.password().is_none(),
        "free of a login, which containerd drops; put that under `auth`",
    )?;
    grammar::require(
        url.query().is_none() && url.fragment().is_none() && text.is_ascii(),
        "a plain URL in ASCII, without `?` or `#`",
    )?;
    Ok(address)
}

/// A RuntimeClass can name no other.
fn handler(text: &str) -> Result<(), String> {
    grammar::require(
        text.len() <= 63 && !text.contains('.') && names::subdomain_fault(text).is_none(),
        "at most 63 lower-case letters, digits and `-`",
    )
}

fn snapshotter(text: &str) -> Result<(), String> {
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || "-_.".contains(c);
    grammar::require(
        !text.is_empty() && text.chars().all(is_allowed),
        "a snapshotter's name, such as overlayfs",
    )
}

/// containerd finds the shim by the last two parts of the name (`BinaryName` in pkg/shim/util.go).
fn runtime_type(text: &str) -> Result<(), String> {
    grammar::require(
        (text.contains('.') || text.starts_with('/')) && !text.contains(char::is_whitespace),
        "a type such as io.containerd.runsc.v1, or the path of a shim",
    )
}

fn program(text: &str) -> Result<(), String> {
    if text.contains('/') {
        return grammar::node_path(text);
    }
    grammar::require(
        !text.is_empty() && !text.contains(char::is_whitespace),
        "a program's name or path, without arguments",
    )
}
