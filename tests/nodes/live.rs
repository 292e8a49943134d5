//! `ssh:HOST` as a root, with a stand-in for ssh that runs the real remote script in a folder.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use crate::sandbox::{Run, Sandbox, repository};
use crate::{config, kubeconfig, unit};

/// Runs a command line. All that the nodes send is added to the file `wire`.
fn run(sandbox: &Sandbox, line: &str) -> Run {
    let ssh = repository("tests/stand-ins/ssh");
    let tap = format!(
        "'{}' \"$@\" >answer.$$; status=$?; tee -a wire <answer.$$; exit $status",
        ssh.display()
    );
    sandbox.write("tap", tap);
    Run::of(sandbox.command(line).env("NODEPACK_SSH", "sh tap"))
}

fn put(sandbox: &Sandbox, path: &str, content: impl AsRef<[u8]>) {
    sandbox.write(&format!("nodes/web-1{path}"), content);
}

/// A node whose unit leads through an environment file to a config in an unusual place.
fn node(user: &str) -> Sandbox {
    let sandbox = Sandbox::empty();
    let odd = "/srv/it's $(touch pwned)";
    put(
        &sandbox,
        "/lib/systemd/system/kubelet.service",
        unit("$ARGS"),
    );
    put(
        &sandbox,
        "/etc/systemd/system/kubelet.service.d/20-env.conf",
        format!("[Service]\nEnvironmentFile={odd}/env\n"),
    );
    put(
        &sandbox,
        &format!("{odd}/env"),
        "ARGS=--config=/srv/k.yaml --kubeconfig=/srv/kubeconfig\n",
    );
    put(&sandbox, "/srv/k.yaml", config("maxPods: 80\nmaxPod: 1"));
    put(&sandbox, "/srv/kubeconfig", kubeconfig(user));
    put(&sandbox, "/srv/unrelated", "nobody names this");
    put(
        &sandbox,
        "/usr/bin/kubelet",
        "#!/bin/sh\necho Kubernetes v1.33.4\n",
    );
    let kubelet = sandbox.path("nodes/web-1/usr/bin/kubelet");
    fs::set_permissions(kubelet, fs::Permissions::from_mode(0o755)).unwrap();
    sandbox
}

fn wire(sandbox: &Sandbox) -> String {
    String::from_utf8_lossy(&sandbox.bytes("wire")).into_owned()
}

#[test]
fn lint_follows_the_unit_and_finds_what_it_finds_in_a_copy() {
    let sandbox = node("token: a");
    let live = run(&sandbox, "lint --root ssh:web-1 --output-format json");
    let copy =
        sandbox.run("lint --root nodes/web-1 --kubernetes-version 1.33.4 --output-format json");
    assert_eq!(live.stdout.replace("ssh:web-1", "nodes/web-1"), copy.stdout);
    live.says("ssh:web-1/srv/k.yaml").says("maxPod");
    assert!(!wire(&sandbox).contains("nobody names this"));
    assert!(!sandbox.exists("nodes/web-1/pwned") && !sandbox.exists("pwned"));
}

#[test]
fn a_kubeadm_node_takes_few_round_trips() {
    let sandbox = Sandbox::profile(
        "version: 1.33.4\ncluster: {serviceCIDR: 10.96.0.0/12}\npaths: {config: /var/lib/kubelet/own.yaml}\nhosts: {web-1: }",
    );
    sandbox.run("render -o nodes").ok();
    run(&sandbox, "lint --root ssh:web-1 --kubernetes-version 1.33").ok();
    assert!(sandbox.read("ssh-calls").lines().count() <= 3);
}

#[test]
fn no_private_key_leaves_the_node_however_it_is_spelt() {
    let keys = Sandbox::empty();
    keys.run("pki ca -o pki").ok();
    let (certificate, key) = (keys.read("pki/ca.pem"), keys.read("pki/ca-key.pem"));
    let body = key.lines().nth(2).unwrap();
    let encoded = STANDARD.encode(&key);
    let data = format!("client-certificate: /c, client-key-data: {encoded}");
    let folded = format!(
        "client-certificate: /c, client-key-data:\n    \"{}\\\n    {}\"\n    ",
        &encoded[..40],
        &encoded[40..]
    );
    let utf16: Vec<u8> = format!("\u{feff}{}", kubeconfig(&data))
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    let named = kubeconfig("client-certificate: /c, client-key: /k");
    let mut cases: Vec<(Vec<u8>, Vec<u8>)> = vec![
        (named.clone().into(), key.clone().into()),
        (
            named.clone().into(),
            format!("{certificate}{key}").replace('\n', "\r\n").into(),
        ),
        (named.clone().into(), key.replace('\n', "\\n").into()),
        (
            named.into(),
            [b"\x30\x77\x02\x01\x01", body.as_bytes()].concat(),
        ),
        (kubeconfig(&data).into(), Vec::new()),
        (kubeconfig(&folded).into(), Vec::new()),
        (utf16, Vec::new()),
    ];
    let mut secrets = vec![body.to_owned(), encoded[60..100].to_owned()];
    for padding in ["", "\n", "\n\n"] {
        let both = STANDARD.encode(format!("{certificate}{padding}{key}"));
        secrets.push(both[both.len() - 120..both.len() - 80].to_owned());
        let user = format!("client-certificate-data: {both}, client-key-data: {both}");
        cases.push((kubeconfig(&user).into(), Vec::new()));
    }
    for (index, (kubeconfig, key_file)) in cases.into_iter().enumerate() {
        let sandbox = node("");
        put(&sandbox, "/srv/kubeconfig", kubeconfig);
        put(&sandbox, "/c", &certificate);
        put(&sandbox, "/k", key_file);
        let lint = run(&sandbox, "lint --root ssh:web-1");
        let sent = wire(&sandbox).replace('\0', "");
        assert!(
            secrets.iter().all(|secret| !sent.contains(secret)),
            "{index}: {sent}"
        );
        // The certificate is still judged. Only the key with spelt-out line breaks is unusable.
        let lint = lint.says("not for `system:node:NAME`");
        assert_eq!(
            lint.stdout.contains("no PEM private key"),
            index == 2,
            "{index}: {lint}"
        );
    }
}

#[test]
fn diff_fetches_the_other_sides_files_and_leaves_secret_ones_on_the_node() {
    let sandbox = Sandbox::profile(
        "version: 1.33.4\ncluster: {serviceCIDR: 10.96.0.0/12}\nhosts: {web-1: , web-2: }\n\
         files: {/etc/motd: {content: \"hello\\n\"}, /etc/pin: {content: \"open sesame\\n\", secret: true}}",
    );
    sandbox.run("render -o nodes").ok();
    run(&sandbox, "diff profiles ssh:web-1").ok();
    put(&sandbox, "/etc/motd", "edited\n");
    put(&sandbox, "/etc/pin", "open barley\n");
    put(
        &sandbox,
        "/etc/default/kubelet",
        "KUBELET_EXTRA_ARGS=--max-pods=7\n",
    );
    for line in ["diff profiles ssh:web-1", "diff ssh:web-1 profiles"] {
        let diff = run(&sandbox, line).exits(1);
        diff.says("maxPods")
            .says("edited")
            .says("/etc/pin: changed (secret)");
    }
    assert!(!wire(&sandbox).contains("open "));
}

#[test]
fn import_names_a_host_after_its_destination() {
    let sandbox = node("token: a");
    run(
        &sandbox,
        "import --root ssh:web-1 --kubernetes-version 1.33.4",
    )
    .says("Imported 1 host");
    sandbox.run("explain web-1").says("80");
}

#[test]
fn a_node_that_cannot_be_read_is_an_error_with_its_cause() {
    let sandbox = node("token: a");
    run(&sandbox, "lint --root ssh:absent")
        .exits(2)
        .says("cannot read ssh:absent: ssh: connect");
    run(&sandbox, "lint --root ssh:-oProxyCommand=x")
        .exits(2)
        .says("read as an option");
    assert_eq!(sandbox.read("ssh-calls"), "absent\n");
    for (client, cause) in [
        ("echo hello", "not that of a POSIX shell"),
        ("printf '\\0nodepack\\0stats\\0'", "cut off"),
        ("exec cat /dev/zero", "limit of 64 MiB"),
    ] {
        sandbox.write("client", client);
        sandbox
            .run("lint --root ssh:web-1 --ssh 'sh client'")
            .exits(2)
            .says(cause);
    }
    sandbox.write("profiles/p.yaml", "version: 1.33.4\nhosts: {a: {ssh: -v}}");
    sandbox.run("check").exits(1).says("read as an option");
}
