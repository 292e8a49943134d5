//! A host's package, and the programs that come with it.

use std::path::PathBuf;

use super::URL;
use crate::base::source::Spanned;
use crate::catalog::tool::Tool;
use crate::format::Format;
use crate::format::relation::{self, Alternatives};
use crate::profile::form::{
    Either, List, LocalPath, OneOf, Scalar, Section, Spelling, Switch, Text, choice,
};
use crate::profile::grammar::{self, WebAddress};
use crate::profile::key::{defaulted, keys, optional};
use crate::profile::revision::Revision;
use crate::profile::slot::{Defaulted, Optional};

pub const DEFAULT_MAINTAINER: &str = "Node operators <nodes@example.org>";

choice! {
    /// Whether installing the package also activates it.
    pub enum Activate {
        Manual = "manual",
        Restart = "restart",
    }
}

keys! {
    pub struct Package {
        /// The name under which apt and dnf know the package
        "name" name: Defaulted<String> =
            defaulted(Text("package name", grammar::package_name), "kubelet-node-HOST")
                .always_explained(),
        /// The number after the version, which must rise whenever the content changes. With `auto`, `build` raises
        /// it
        "revision" revision: Defaulted<Revision> =
            defaulted(Scalar("number or `auto`", Revision::parse), "1").always_explained(),
        /// The package's maintainer, as `Name <address>`
        "maintainer" maintainer: Defaulted<String> =
            defaulted(Scalar("text", grammar::trimmed_line), DEFAULT_MAINTAINER),
        /// The formats that `build` writes
        "formats" formats: Optional<Vec<Spanned<Format>>> =
            optional(List(OneOf(&Format::ALL, Format::name))).otherwise("`[tar, deb, rpm]`"),
        /// The packages that it depends on, such as `containerd (>= 1.6)`, with `|` between alternatives
        "depends" depends: Optional<Vec<Spanned<Alternatives>>> =
            optional(List(Scalar("relation", relation::parse))).otherwise("`kubelet` of that minor"),
        /// Whether the programs of `binaries` go into the host's package instead of into shared ones
        "embedBinaries" embed_binaries: Defaulted<bool> = defaulted(Switch, "false"),
        /// With `restart`, installing the DEB or RPM also runs `kubelet-node activate`
        "activate" activate: Defaulted<Activate> = defaulted(Activate::FORM, "manual"),
    }
}

impl Package {
    /// Gives the formats to build, each once and in a fixed order.
    pub fn chosen_formats(&self) -> Vec<Format> {
        let Some(stated) = self.formats.value() else {
            return Format::DEFAULT.into();
        };
        let is_chosen = |format: &Format| stated.iter().any(|chosen| chosen.value == *format);
        Format::ALL.into_iter().filter(is_chosen).collect()
    }
}

choice! {
    pub enum Origin {
        Upstream = "upstream",
    }
}

pub type BinarySource = Spelling<Origin, BinaryPlace>;

const BINARY: Either<OneOf<Origin>, Section<BinaryPlace>> = Either(Origin::FORM, Section::FORM);

keys! {
    pub struct Binaries {
        /// Where the kubelet comes from: upstream's release, or what the map says
        "kubelet" kubelet: Optional<BinarySource> = optional(BINARY),
        /// Where kubeadm comes from
        "kubeadm" kubeadm: Optional<BinarySource> = optional(BINARY),
        /// Where kubectl comes from
        "kubectl" kubectl: Optional<BinarySource> = optional(BINARY),
        /// Where the CNI plugins come from
        "cni" cni: Optional<BinarySource> = optional(BINARY),
        /// Where crictl comes from
        "crictl" crictl: Optional<BinarySource> = optional(BINARY),
        /// A server to download from in the place of dl.k8s.io and github.com
        "mirror" mirror: Optional<WebAddress> = optional(URL),
    }
}

impl Binaries {
    pub fn of(&self, tool: Tool) -> &Optional<BinarySource> {
        match tool {
            Tool::Kubelet => &self.kubelet,
            Tool::Kubeadm => &self.kubeadm,
            Tool::Kubectl => &self.kubectl,
            Tool::Cni => &self.cni,
            Tool::Crictl => &self.crictl,
        }
    }
}

keys! {
    pub struct BinaryPlace {
        /// The release to download, or the version of a `file` or `url`
        "version" version: Optional<String> =
            optional(Scalar("version", grammar::release)).otherwise("follows from `version`"),
        /// A file with the program, or a `.tar.gz` that holds it
        "file" file: Optional<PathBuf> = optional(LocalPath),
        /// An address from which `fetch` downloads the program
        "url" url: Optional<WebAddress> = optional(URL),
        /// The digest of the file or download, which is required with `url`
        "sha256" sha256: Optional<String> = optional(Text("SHA-256 digest", grammar::sha256)),
    }
}
