//! What each format does on a node beside writing a host's files: its scripts, and the hooks that
//! keep apt's and dnf's routine upgrades from losing the node.

use std::sync::{Arc, LazyLock};

use super::pins::{self, Pins};
use super::startup;
use crate::compile::Compiled;
use crate::format::deb::Control;
use crate::format::rpm::Scriptlets;
use crate::format::{Format, Package, Setup, Startup};
use crate::profile::keys::package::Activate;
use crate::tree::content::Content;
use crate::tree::file::{File, Owner};

const OWN_FOLDER: &str = "/usr/share/kubelet-node";
const APT_CONF: &str = "/etc/apt/apt.conf.d/80kubelet-node";
const APT_HOOK: &str = "/usr/share/kubelet-node/apt-hook";
/// dnf's folder of plugins depends on the node's Python, so a scriptlet links this into it.
const DNF_PLUGIN: &str = "/usr/share/kubelet-node/dnf-plugin.py";

/// Joins files of `node/`.
macro_rules! text_of {
    ($($name:literal),+) => {
        concat!($(include_str!(concat!("../../node/", $name))),+)
    };
}

/// What is the same in every host's DEB.
struct Debian {
    postinst: Arc<Content>,
    activating_postinst: Arc<Content>,
    prerm: Arc<Content>,
    postrm: Arc<Content>,
    apt_conf: Arc<Content>,
    apt_hook: Arc<Content>,
    copyright: Arc<Content>,
    lintian_overrides: Arc<Content>,
}

static DEBIAN: LazyLock<Debian> = LazyLock::new(|| Debian {
    postinst: Content::shared(text_of!("deb-postinst.sh")),
    activating_postinst: Content::shared(text_of!("deb-postinst.sh", "deb-activate.sh")),
    prerm: Content::shared(text_of!("deb-prerm.sh")),
    postrm: Content::shared(text_of!("deb-postrm.sh")),
    apt_conf: Content::shared(text_of!("apt.conf")),
    apt_hook: Content::shared(text_of!("apt-hook.sh")),
    copyright: Content::shared(text_of!("stock-copyright")),
    // A host's package may embed binaries.
    lintian_overrides: Content::shared(text_of!(
        "host.lintian-overrides",
        "binary.lintian-overrides"
    )),
});

static DNF_PLUGIN_TEXT: LazyLock<Arc<Content>> =
    LazyLock::new(|| Content::shared(text_of!("dnf-plugin.py")));

/// Lists the content that is worth compressing once for all hosts.
pub fn shared_contents() -> impl Iterator<Item = Arc<Content>> {
    let Debian {
        postinst,
        activating_postinst,
        prerm,
        postrm,
        apt_conf,
        apt_hook,
        copyright,
        lintian_overrides,
    } = &*DEBIAN;
    let all = [
        postinst,
        activating_postinst,
        prerm,
        postrm,
        apt_conf,
        apt_hook,
        copyright,
        lintian_overrides,
    ];
    all.into_iter().chain([&*DNF_PLUGIN_TEXT]).cloned()
}

/// What the formats need to know of a host.
pub struct HostSetup {
    activates: bool,
    pins: Pins,
    startup: Startup,
}

impl HostSetup {
    pub fn new(compiled: &Compiled) -> Self {
        let host = &compiled.host;
        Self {
            activates: host.package.activate.get() == Activate::Restart,
            pins: Pins::of(host, &compiled.wanted),
            startup: startup::of(compiled),
        }
    }

    /// Gives a package its format, with that format's scripts and files.
    pub fn apply(&self, package: &mut Package, format: Format) {
        package.setup = match format {
            Format::Tar => Setup::Tar,
            Format::Deb => Setup::Deb(self.for_debian(package)),
            Format::Rpm => Setup::Rpm(self.for_rpm(package)),
            Format::CloudInit => Setup::CloudInit(self.startup.clone()),
            Format::Ignition => Setup::Ignition(self.startup.clone()),
        };
    }

    fn for_debian(&self, package: &mut Package) -> Control {
        add_debian_files(package, Arc::clone(&DEBIAN.lintian_overrides));
        add_file(package, APT_CONF, Arc::clone(&DEBIAN.apt_conf), 0o644);
        add_file(package, APT_HOOK, Arc::clone(&DEBIAN.apt_hook), 0o755);
        let preferences = Content::own(self.pins.preferences());
        add_file(package, pins::PATH, preferences, 0o644);
        let postinst = if self.activates {
            &DEBIAN.activating_postinst
        } else {
            &DEBIAN.postinst
        };
        Control {
            postinst: Some(Arc::clone(postinst)),
            prerm: Some(Arc::clone(&DEBIAN.prerm)),
            postrm: Some(Arc::clone(&DEBIAN.postrm)),
            fields: vec![self.pins.control_field()],
        }
    }

    fn for_rpm(&self, package: &mut Package) -> Scriptlets {
        add_file(package, DNF_PLUGIN, Arc::clone(&DNF_PLUGIN_TEXT), 0o644);
        package.folders.push(OWN_FOLDER);
        let posttrans = if self.activates {
            text_of!("rpm-posttrans.sh", "rpm-activate.sh")
        } else {
            text_of!("rpm-posttrans.sh")
        };
        Scriptlets {
            post: None,
            preun: Some(text_of!("rpm-preun.sh")),
            postun: Some(text_of!("rpm-postun.sh")),
            posttrans: Some(posttrans),
        }
    }
}

/// Adds the files that Debian's policy asks of every package.
pub(super) fn add_debian_files(package: &mut Package, lintian_overrides: Arc<Content>) {
    let copyright_path = format!("/usr/share/doc/{}/copyright", package.name);
    let overrides_path = format!("/usr/share/lintian/overrides/{}", package.name);
    add_file(
        package,
        &copyright_path,
        Arc::clone(&DEBIAN.copyright),
        0o644,
    );
    add_file(package, &overrides_path, lintian_overrides, 0o644);
}

/// Adds a file that belongs to the package itself, and not to the host's rendered files.
pub(super) fn add_file(package: &mut Package, path: &str, content: Arc<Content>, mode: u32) {
    let file = File {
        owner: Owner::Package,
        ..File::new(content, mode)
    };
    package.bundle.files.insert(path.into(), file);
}
