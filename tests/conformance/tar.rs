//! GNU and BusyBox tar unpack a tarball over a root, and leave the root's folders and links as they are.

use crate::support::{NEWEST, Shell, fleets, kubernetes};

const FOLDERS: &str = "root root/etc root/etc/kubernetes root/usr root/var root/lib";

#[test]
fn unpacks_over_a_root() {
    let work = fleets::with_binaries();
    let options = "--host embedded --set 'files={/lib/modules-load.d/kube.conf: {content: overlay, mode: 640}}'";
    work.run(&format!(
        "nodepack render {options} && nodepack build --format tar {options}"
    ));
    // Only a package has the units of `kubelet-node`.
    let listing = |root: &str| {
        work.run(&format!("cd {root} && find etc lib/ -type f ! -name 'kubelet-node*' -printf '%p %m %u:%g ' -exec sha256sum {{}} ';' | sort"))
    };
    for tar in ["tar", "busybox tar"] {
        work.run(
            "rm -rf root && mkdir -p root/etc/kubernetes root/usr/lib root/var && ln -s usr/lib root/lib
             chmod 751 root && chmod 2750 root/etc && chmod 700 root/etc/kubernetes && chown 7:7 root/usr",
        );
        let folders = || work.run(&format!("stat -c '%N %A %u:%g' {FOLDERS}"));
        let before = folders();
        work.is_silent(&format!(
            "{tar} -C root -xzf out/packages/kubelet-node-embedded_*.tar.gz"
        ));
        assert_eq!(folders(), before, "{tar}");
        assert_eq!(listing("root"), listing("out/rendered/embedded"), "{tar}");
        work.run(&format!(
            "cmp root/usr/bin/kubelet {}\ntest -x root/usr/sbin/kubelet-node",
            kubernetes(NEWEST, "kubelet")
        ));
    }
}
