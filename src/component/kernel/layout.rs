//! Where the host's settings lie on a node.

pub const MODULES: &str = "/etc/modules-load.d/kubelet-node.conf";
/// The last name wins, and distributions use names up to `99-sysctl.conf`.
pub const SYSCTLS: &str = "/etc/sysctl.d/zz-kubelet-node.conf";
/// It sorts after the file of unattended-upgrades, which beats the kubelet's own.
pub const LOGIND: &str = "/etc/systemd/logind.conf.d/zz-kubelet-node.conf";
/// The name of the drop-in for logind that the kubelet writes itself.
pub const KUBELETS_LOGIND_NAME: &str = "99-kubelet.conf";

/// Where systemd looks for each [`Folder`], in its order of precedence.
pub const PREFIXES: [&str; 5] = ["/etc", "/run", "/usr/local/lib", "/usr/lib", "/lib"];

/// A folder of `.conf` files that systemd applies at boot, in the order of their names.
pub struct Folder {
    pub name: &'static str,
    pub linked: Option<Linked>,
}

/// An older file, which distributions link into a folder.
pub struct Linked {
    pub path: &'static str,
    /// The name of the link.
    pub name: &'static str,
}

pub const SYSCTL_FOLDER: Folder = Folder {
    name: "sysctl.d",
    linked: Some(Linked {
        path: "/etc/sysctl.conf",
        name: "99-sysctl.conf",
    }),
};

pub const MODULES_FOLDER: Folder = Folder {
    name: "modules-load.d",
    linked: Some(Linked {
        path: "/etc/modules",
        name: KMOD_LIST_NAME,
    }),
};
/// The name under which `/etc/modules` is read. kmod reads it too, and takes options in it.
pub const KMOD_LIST_NAME: &str = "modules.conf";

pub const LOGIND_FOLDER: Folder = Folder {
    name: "systemd/logind.conf.d",
    linked: None,
};

impl Folder {
    /// Gives the rest of a path that lies in this folder, under any prefix.
    pub fn name_within<'a>(&self, path: &'a str) -> Option<&'a str> {
        PREFIXES.iter().find_map(|prefix| {
            let rest = path.strip_prefix(prefix)?.strip_prefix('/')?;
            rest.strip_prefix(self.name)?.strip_prefix('/')
        })
    }

    /// Says whether systemd reads the file at a path as one of this folder's.
    pub fn reads(&self, path: &str) -> bool {
        let is_linked = self.linked.as_ref().is_some_and(|old| old.path == path);
        is_linked || self.name_within(path).is_some_and(is_read)
    }
}

/// Says whether systemd reads a file that has this path within one of its folders.
pub fn is_read(name: &str) -> bool {
    name.ends_with(".conf") && !name.contains('/') && !name.starts_with('.')
}
