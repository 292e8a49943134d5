//! What `build` writes.

use serde_json::Value;

use crate::host::{fleet, holds, host, lacks};
use crate::sandbox::Sandbox;
use crate::unpacked::{self, sha256};

pub const DEB: &str = "out/packages/kubelet-node-a_1.34.3-1_amd64.deb";
pub const TAR: &str = "out/packages/kubelet-node-a_1.34.3-1_amd64.tar.gz";
pub const RPM: &str = "out/packages/kubelet-node-a-1.34.3-1.x86_64.rpm";

/// Every file that the manifest and the sums list is there, and is what they say.
#[track_caller]
pub fn listed(sandbox: &Sandbox) -> Vec<String> {
    let manifest: Value =
        serde_json::from_str(&sandbox.read("out/packages/manifest.json")).unwrap();
    assert_eq!(manifest["formatVersion"], 1);
    let (mut names, mut sums) = (Vec::new(), String::new());
    for entry in manifest["files"].as_array().unwrap() {
        let name = entry["file"].as_str().unwrap();
        let bytes = sandbox.bytes(&format!("out/packages/{name}"));
        assert!(
            entry["sha256"] == sha256(&bytes) && entry["size"] == bytes.len(),
            "{name}"
        );
        sums += &format!("{}  {name}\n", sha256(&bytes));
        names.push(name.to_owned());
    }
    assert_eq!(sandbox.read("out/packages/SHA256SUMS"), sums);
    names
}

#[test]
fn the_examples_build() {
    let sandbox = Sandbox::examples();
    sandbox.run("build").ok().says("51 packages written");
    assert_eq!(listed(&sandbox).len(), 51);
}

#[test]
fn every_format_holds_the_rendered_files() {
    let sandbox = host(&format!(
        "join: token\nfiles: {{'/opt/é x/{}': {{content: x, mode: 750}}}}",
        "n".repeat(150)
    ));
    sandbox.shell("nodepack render && nodepack build").ok();
    let [tar, deb, rpm] = [TAR, DEB, RPM].map(|path| sandbox.bytes(path));
    for files in [
        unpacked::tar(&tar),
        unpacked::deb(&deb, "data"),
        unpacked::rpm(&rpm),
    ] {
        for (path, bytes) in sandbox.tree("out/rendered/a") {
            assert_eq!(
                files[&path],
                (sandbox.mode(&format!("out/rendered/a/{path}")), bytes)
            );
        }
        assert_eq!(files["usr/sbin/kubelet-node"].0, 0o755);
    }
    let md5 = |bytes| hex::encode(<md5::Md5 as md5::Digest>::digest(bytes));
    for (path, (_, bytes)) in unpacked::deb(&deb, "data") {
        holds(
            &unpacked::control(&deb, "md5sums"),
            &[&format!("{}  {path}\n", md5(bytes))],
        );
    }
    assert!(!unpacked::deb(&deb, "control").contains_key("conffiles"));
}

#[test]
fn the_tarball_leaves_existing_folders_alone() {
    let sandbox = host("");
    sandbox.run("build --format tar").ok();
    let bytes = sandbox.bytes(TAR);
    let mut archive = tar::Archive::new(flate2::read::MultiGzDecoder::new(&bytes[..]));
    assert!(
        archive
            .entries()
            .unwrap()
            .all(|entry| entry.unwrap().header().entry_type().is_file())
    );
}

#[test]
fn relations_follow_the_profile() {
    let control = |settings: &str| {
        let sandbox = host(settings);
        sandbox.run("build --format deb").ok();
        unpacked::control(&sandbox.bytes(DEB), "control")
    };
    holds(
        &control(""),
        &[
            "kubelet (>= 1.34.0), kubelet (<< 1.35)",
            "Conflicts: kubelet-node\n",
            "Replaces: kubeadm\n",
        ],
    );
    lacks(&control("package: {depends: []}"), &["Depends"]);
    holds(
        &control("package: {depends: ['containerd (>= 1.6) | cri-o']}"),
        &["Depends: containerd (>= 1.6) | cri-o\n"],
    );
}

#[test]
fn names_carry_the_version_revision_and_architecture() {
    let sandbox = host("arch: aarch64\npackage: {formats: [deb, rpm]}");
    sandbox
        .run("build --kubernetes-version v1.35.0-rc.1 --revision 7")
        .ok();
    assert_eq!(
        listed(&sandbox),
        [
            "kubelet-node-a-1.35.0~rc.1-7.aarch64.rpm",
            "kubelet-node-a_1.35.0~rc.1-7_arm64.deb"
        ]
    );
}

#[test]
fn the_bytes_depend_on_the_profile_alone() {
    let [first, second] = [(); 2].map(|()| fleet("{a: , b: {join: token}, c: {arch: arm64}}"));
    first.run("build --jobs 1").ok();
    second.shell(r#"umask 077; export TZ=Asia/Tokyo; cd profiles; for h in c a b; do nodepack build "$PWD" -j 4 --host $h -o ../out/packages; done"#).ok();
    assert!(first.tree("out/packages") == second.tree("out/packages"));
    assert_eq!(second.mode(DEB), 0o644);
}

#[test]
fn source_date_epoch_is_honoured() {
    let sandbox = host("");
    sandbox
        .shell("export SOURCE_DATE_EPOCH=1700000000; nodepack build && nodepack build -o again")
        .ok();
    assert!(sandbox.tree("out/packages") == sandbox.tree("again"));
    let (tar, rpm) = (sandbox.bytes(TAR), sandbox.bytes(RPM));
    let mut archive = tar::Archive::new(flate2::read::MultiGzDecoder::new(&tar[..]));
    assert!(
        archive
            .entries()
            .unwrap()
            .all(|entry| entry.unwrap().header().mtime().unwrap() == 1_700_000_000)
    );
    assert_eq!(
        rpm::Package::parse(&mut &rpm[..])
            .unwrap()
            .metadata
            .get_build_time()
            .unwrap(),
        1_700_000_000
    );
    sandbox
        .shell("SOURCE_DATE_EPOCH=today nodepack build")
        .exits(2)
        .says("SOURCE_DATE_EPOCH");
}

#[test]
fn changed_content_under_the_same_revision_draws_a_warning() {
    let sandbox = host("");
    sandbox.run("build").ok();
    sandbox
        .run("build --set kubelet.maxPods=9")
        .ok()
        .says("raise package.revision");
    sandbox
        .run("build --set kubelet.maxPods=8 --revision 2")
        .ok()
        .omits("warning");
}

#[test]
fn first_boot_formats_hold_the_bundle() {
    let sandbox = host("");
    sandbox.run("build --format cloud-init,ignition").ok();
    for ending in ["cloud-init.yaml", "ign"] {
        holds(
            &sandbox.read(&DEB.replace("deb", ending)),
            &["/etc/kubernetes/kubelet-config.yaml", "kubelet.service"],
        );
    }
}
