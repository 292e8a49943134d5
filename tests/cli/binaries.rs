//! `fetch` from a mirror on loopback, and the packages of binaries.

use crate::host::{fleet, holds, host};
use crate::packages::{DEB, RPM, TAR, listed};
use crate::sandbox::{Run, Sandbox};
use crate::server::{Reply, Server};
use crate::unpacked::{self, sha256};

const KUBELET: &str = "/release/v1.34.3/bin/linux/amd64/kubelet";
const CNI: &str =
    "/containernetworking/plugins/releases/download/v1.6.2/cni-plugins-linux-amd64-v1.6.2.tgz";
const CRICTL: &str =
    "/kubernetes-sigs/cri-tools/releases/download/v1.34.0/crictl-v1.34.0-linux-amd64.tar.gz";
const CACHE: &str = "home/.cache/nodepack";
const AMD64: u8 = 62;
const ARM64: u8 = 183;

/// A header, and one segment that spans the whole file.
fn elf(machine: u8) -> Vec<u8> {
    let mut file = [&b"\x7fELF\x02\x01\x01"[..], &[0; 113], &[7; 5000]].concat();
    let (segments_at, segment_size, segment_count, length_of_first) = (32, 54, 56, 96);
    for (offset, value) in [
        (18, machine),
        (segments_at, 64),
        (segment_size, 56),
        (segment_count, 1),
        (length_of_first + 1, 20),
    ] {
        file[offset] = value;
    }
    file
}

/// The name is written raw, since the builder refuses one that escapes.
pub fn archive(name: &str, size: u64, content: &[u8], count: usize) -> Vec<u8> {
    let mut header = tar::Header::new_gnu();
    header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
    header.set_size(size);
    header.set_mode(0o755);
    header.set_cksum();
    let mut builder = tar::Builder::new(flate2::write::GzEncoder::new(
        Vec::new(),
        flate2::Compression::fast(),
    ));
    (0..count).for_each(|_| builder.append(&header, content).unwrap());
    builder.into_inner().unwrap().finish().unwrap()
}

fn archive_of(name: &str, content: &[u8]) -> Vec<u8> {
    archive(name, content.len() as u64, content, 1)
}

fn mirrored(binaries: &str) -> (Server, Sandbox) {
    let server = Server::start();
    server.publish(KUBELET, &elf(AMD64));
    let sandbox = host(&format!(
        "binaries: {{mirror: '{}/', {binaries}}}",
        server.url
    ));
    (server, sandbox)
}

#[track_caller]
fn kept_nothing(sandbox: &Sandbox) {
    assert_eq!(sandbox.list(CACHE), [""; 0]);
    assert!(!sandbox.exists("nodepack.lock"));
}

#[test]
fn fetch_pins_and_caches_and_build_stays_offline() {
    let (server, sandbox) = mirrored("kubelet: upstream, cni: {version: 1.6.2}, crictl: upstream");
    server.publish(CNI, &archive_of("./bridge", &elf(AMD64)));
    server.publish(CRICTL, &archive_of("crictl", &elf(AMD64)));
    sandbox.run("build").exits(1).says("run `nodepack fetch`");
    sandbox
        .run("fetch --list")
        .ok()
        .says(&format!("-  {}{KUBELET}\n", server.url));
    assert_eq!(server.requests().len(), 0);

    let digest = sha256(elf(AMD64));
    sandbox.run("fetch").ok().says("Fetched 3 files");
    holds(&sandbox.read("nodepack.lock"), &[&digest]);
    assert_eq!(
        sandbox.bytes(&format!("{CACHE}/sha256/{digest}")),
        elf(AMD64)
    );
    sandbox
        .run("fetch --list")
        .ok()
        .says(&format!("{digest}  {}{KUBELET}\n", server.url));
    sandbox.run("fetch").ok().says("3 already cached");
    sandbox.run("build --format deb").ok();
    assert_eq!(server.requests().len(), 6);
    for (package, path) in [
        ("kubelet_1.34.3", "usr/bin/kubelet"),
        ("kubernetes-cni_1.6.2", "opt/cni/bin/bridge"),
        ("cri-tools_1.34.0", "usr/bin/crictl"),
    ] {
        let files = unpacked::deb(
            &sandbox.bytes(&format!("out/packages/{package}-1_amd64.deb")),
            "data",
        );
        assert_eq!(files[path], (0o755, elf(AMD64)));
    }
}

#[test]
fn a_pin_outranks_the_server_and_a_damaged_cache_is_mended() {
    let (server, sandbox) = mirrored("kubelet: upstream");
    sandbox.run("fetch").ok();
    sandbox.write(&format!("{CACHE}/sha256/{}", sha256(elf(AMD64))), "damaged");
    sandbox.run("build").exits(1).says("damaged in the cache");
    sandbox.shell("nodepack fetch && nodepack build").ok();
    server.publish(KUBELET, b"#!/bin/sh\n");
    sandbox
        .run("fetch --cache other")
        .exits(1)
        .says("was expected");
}

#[test]
fn a_url_needs_its_digest_and_may_redirect() {
    let (server, _) = mirrored("");
    server.reply("/k", &[Reply::Redirect(KUBELET)]);
    let sandbox = host(&format!(
        "binaries: {{kubelet: {{url: '{}/k'}}}}",
        server.url
    ));
    sandbox.run("fetch").exits(1).says("needs its sha256");
    sandbox
        .run(&format!(
            "fetch --set binaries.kubelet.sha256={}",
            "0".repeat(64)
        ))
        .exits(1)
        .says("was expected");
    kept_nothing(&sandbox);
    sandbox
        .run(&format!(
            "fetch --set binaries.kubelet.sha256={}",
            sha256(elf(AMD64))
        ))
        .ok();
    mirrored("kubelet: upstream").1.finds(
        "--kubernetes-version 1.34",
        "missing-setting",
        "patch version",
    );
}

#[test]
fn a_wrong_file_is_refused_and_leaves_the_cache_clean() {
    let whole = archive_of("bridge", &elf(AMD64));
    for (path, bytes, cause) in [
        (KUBELET, elf(ARM64), "ELF file for arm64"),
        (KUBELET, elf(AMD64)[..2000].into(), "cut off"),
        (KUBELET, Vec::new(), "empty"),
        (KUBELET, b"<html>Sign in</html>".into(), "a web page"),
        (
            KUBELET,
            b"version https://git-lfs.github.com/spec/v1\n".into(),
            "Git LFS",
        ),
        (KUBELET, b"PK\x03\x04".into(), "zip"),
        (CNI, archive_of("../bridge", b"x"), "../bridge"),
        (CNI, archive_of("/etc/bridge", b"x"), "leaves the archive"),
        (CNI, archive_of("bridge", &elf(ARM64)), "ELF file for arm64"),
        (CNI, whole[..whole.len() / 2].into(), "is refused"),
    ] {
        let (server, sandbox) = mirrored(if path == CNI {
            "cni: {version: 1.6.2}"
        } else {
            "kubelet: upstream"
        });
        server.publish(path, &bytes);
        sandbox.run("fetch").exits(1).says(cause);
        kept_nothing(&sandbox);
    }
}

#[test]
fn a_failed_download_leaves_the_cache_clean() {
    for (reply, cause) in [
        (Reply::CutOff, "cannot download"),
        (Reply::Stall, "timeout"),
        (Reply::Status(500), "500"),
    ] {
        let (server, sandbox) = mirrored("kubelet: upstream");
        server.reply(KUBELET, &[reply]);
        sandbox
            .run("fetch --retries 0 --timeout 2")
            .exits(2)
            .says(cause);
        kept_nothing(&sandbox);
    }
}

#[test]
fn only_passing_failures_are_retried() {
    let (server, sandbox) = mirrored("kubelet: upstream");
    server.reply(
        KUBELET,
        &[
            Reply::Status(404),
            Reply::Status(503),
            Reply::CutOff,
            Reply::Body(elf(AMD64)),
        ],
    );
    sandbox.run("fetch").exits(2).says("404");
    sandbox.run("fetch").ok().says("Fetched 1 file");
}

#[test]
fn a_proxy_is_taken_from_the_environment() {
    let (origin, sandbox) = mirrored("kubelet: upstream");
    let (proxy, _) = mirrored("");
    for path in [KUBELET.into(), format!("{KUBELET}.sha256")] {
        let body = if path == KUBELET {
            elf(AMD64)
        } else {
            sha256(elf(AMD64)).into()
        };
        proxy.reply(&format!("{}{path}", origin.url), &[Reply::Body(body)]);
    }
    Run::of(sandbox.command("fetch").env("http_proxy", &proxy.url)).ok();
    assert_eq!(origin.requests().len(), 0);
    Run::of(
        sandbox
            .command("fetch --cache other")
            .env("http_proxy", &proxy.url)
            .env("no_proxy", "127.0.0.1"),
    )
    .ok();
    assert_eq!(origin.requests(), [KUBELET]);
}

#[test]
fn a_proxy_that_fails_is_an_error_that_shows_no_password() {
    let (origin, sandbox) = mirrored("kubelet: upstream");
    let refusing = Server::start();
    let address = refusing.url.trim_start_matches("http://");
    for proxy in [
        "ftp://me:hunter2@ADDRESS",
        "http://me:hunter2@127.0.0.1:port",
        "http://127.0.0.1:1/hunter2@ADDRESS",
        "me:hunter2#@ADDRESS",
        "hunter2://",
        " ",
        "me:hunter2@ADDRESS",
    ] {
        let mut fetch = sandbox.command("fetch --retries 0");
        Run::of(fetch.env("ALL_PROXY", proxy.replace("ADDRESS", address)))
            .exits(2)
            .says("the proxy in ALL_PROXY")
            .omits("hunter2");
    }
    assert_eq!(origin.requests().len(), 0);
    assert_eq!(
        refusing.requests(),
        [format!("{}{KUBELET}.sha256", origin.url)]
    );
}

#[test]
fn a_local_file_is_shared_or_embedded() {
    let sandbox = fleet("{a: , b: }")
        .with("k", elf(AMD64))
        .with("other", "#!/bin/sh\n");
    let build = "build --set binaries.kubelet.file=k";
    sandbox.run(build).ok();
    assert_eq!(listed(&sandbox).len(), 9);
    assert!(!unpacked::tar(&sandbox.bytes(TAR)).contains_key("usr/bin/kubelet"));

    sandbox
        .run(&format!("{build} --set package.embedBinaries=true"))
        .ok();
    assert_eq!(listed(&sandbox).len(), 6);
    let [tar, deb, rpm] = [TAR, DEB, RPM].map(|path| sandbox.bytes(path));
    for files in [
        unpacked::tar(&tar),
        unpacked::deb(&deb, "data"),
        unpacked::rpm(&rpm),
    ] {
        assert_eq!(files["usr/bin/kubelet"], (0o755, elf(AMD64)));
    }
    holds(&unpacked::control(&deb, "control"), &["kubelet (= 1.34.3)"]);
    sandbox
        .run(&format!("{build} --set arch=arm64"))
        .exits(1)
        .says("ELF file for amd64");
    sandbox.write(
        "profiles/q.yaml",
        "version: 1.34.3\nbinaries: {kubelet: {file: ../k}}\nhosts: {c: , d: {binaries: {kubelet: {file: ../other}}}}",
    );
    sandbox.run("build").exits(1).says("two different files");
}

#[test]
fn a_package_with_a_binary_is_kept_only_while_it_is_what_a_fresh_build_gives() {
    let sandbox = fleet("{a: , b: }").with("k", elf(AMD64));
    let build = |more: &str, folder: &str, epoch: &str| {
        let line = format!("build --set binaries.kubelet.file=k -o {folder} {more}");
        Run::of(sandbox.command(&line).env("SOURCE_DATE_EPOCH", epoch)).ok()
    };
    let mut round = 0;
    let mut is_as_fresh = |more: &str, epoch: &str| {
        round += 1;
        let fresh = format!("fresh-{round}");
        build(more, "out/packages", epoch);
        build(more, &fresh, epoch);
        assert!(
            sandbox.tree("out/packages") == sandbox.tree(&fresh),
            "round {round}"
        );
    };
    let embedded = "--set package.embedBinaries=true";
    for more in ["", embedded] {
        is_as_fresh(more, "");
        is_as_fresh(more, "");
        is_as_fresh(more, "1700000000");
    }
    let mut damaged = sandbox.bytes(DEB);
    damaged[500] ^= 1;
    sandbox.write(DEB, damaged);
    is_as_fresh(embedded, "1700000000");
    let mut program = elf(AMD64);
    program[3000] ^= 1;
    sandbox.write("k", program);
    is_as_fresh(embedded, "1700000000");

    // Compressing a binary needs a temporary folder, so this shows that none is compressed.
    let line = format!("build --set binaries.kubelet.file=k {embedded}");
    let without_room = |epoch: &str| {
        let mut command = sandbox.command(&line);
        Run::of(
            command
                .env("SOURCE_DATE_EPOCH", epoch)
                .env("TMPDIR", "missing"),
        )
    };
    without_room("1700000000").ok();
    without_room("1700000001").exits(2).says("cannot compress");
}

#[test]
fn fetches_side_by_side_keep_each_others_pins() {
    let (server, sandbox) = mirrored("kubelet: upstream");
    let patches = ["1.34.0", "1.34.1", "1.34.2", "1.34.3"];
    patches
        .iter()
        .for_each(|patch| server.publish(&KUBELET.replace("1.34.3", patch), &elf(AMD64)));
    std::thread::scope(|scope| {
        for patch in patches {
            let sandbox = &sandbox;
            scope.spawn(move || {
                drop(
                    sandbox
                        .run(&format!("fetch --kubernetes-version {patch}"))
                        .ok(),
                )
            });
        }
    });
    holds(&sandbox.read("nodepack.lock"), &patches);
}

#[test]
fn the_shared_kubeadm_package_needs_a_join_with_a_drop_in() {
    let sandbox = host("join: certificate\nbinaries: {kubeadm: upstream}");
    sandbox.finds("", "conflicting-settings", "drop-in");
    sandbox.is_clean("--set package.embedBinaries=true");
}

#[test]
fn a_changed_shared_package_asks_for_a_new_version() {
    let sandbox =
        host("binaries: {kubectl: {file: kubectl}}").with("profiles/kubectl", "#!/bin/sh\n");
    sandbox.run("build --format deb").ok();
    sandbox.write("profiles/kubectl", "#!/bin/sh\ntrue\n");
    sandbox
        .run("build --format deb")
        .ok()
        .says("its `version` under `binaries`");
}
