//! `fetch` from OpenSSL's server on loopback trusts the system's CAs, and no others.

use crate::support::{Shell, Work};

const PROFILE: &str = "
version: 1.34.3
binaries: {mirror: 'https://127.0.0.1:8443', kubelet: upstream}
hosts: {node: }
";

const PUBLISH: &str = "
openssl req -x509 -newkey $KEY -nodes -subj /CN=ca -keyout ca.key -out ca.pem
openssl req -x509 -newkey $KEY -nodes -subj /CN=mirror -keyout mirror.key -out mirror.pem -CA ca.pem -CAkey ca.key \
  -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE
install -D /usr/bin/true release/v1.34.3/bin/linux/amd64/kubelet
cd release/v1.34.3/bin/linux/amd64 && sha256sum kubelet >kubelet.sha256
";

/// Each script has a network and mounts of its own, and its server ends with it.
const SERVE: &str = "
ip link set lo up
openssl s_server -accept 127.0.0.1:8443 -cert mirror.pem -key mirror.key -WWW >server.log &
timeout 30 sh -c 'until grep -qs ACCEPT server.log; do sleep 0.1; done'
rm server.log
";

const TRUST: &str =
    "mount -t tmpfs none /etc/ssl/certs && cp ca.pem /etc/ssl/certs/ca-certificates.crt";

#[test]
fn only_a_ca_of_the_system_is_trusted() {
    let work = Work::with_profile(PROFILE);
    work.run(&format!("KEY=ed25519 {PUBLISH}"));
    work.refuses(
        &format!("{SERVE} nodepack fetch --retries 0"),
        "UnknownIssuer",
    );
    let printed = work.run(&format!("{SERVE} {TRUST} && nodepack fetch"));
    assert!(printed.contains("Fetched 1 file"), "{printed}");
}

#[test]
fn a_mirror_may_have_any_common_kind_of_key() {
    for key in [
        "rsa:2048",
        "ec -pkeyopt ec_paramgen_curve:P-256 -sha512",
        "ec -pkeyopt ec_paramgen_curve:P-384 -sha512",
        "ec -pkeyopt ec_paramgen_curve:P-521 -sha256",
        "ec -pkeyopt ec_paramgen_curve:P-521 -sha512",
    ] {
        let work = Work::with_profile(PROFILE);
        work.run(&format!("KEY='{key}' {PUBLISH}"));
        work.run(&format!("{SERVE} {TRUST} && nodepack fetch --retries 0"));
    }
}
