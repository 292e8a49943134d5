//! `pki`, the checks on credentials, and keeping secrets out of all output.

use der::EncodePem;
use der::pem::LineEnding::LF;
use rcgen::{CertificateParams, DnType, ExtendedKeyUsagePurpose, Issuer, KeyPair, PublicKeyData};
use rsa::pkcs1::EncodeRsaPrivateKey;
use rsa::pkcs8::EncodePrivateKey;
use rsa::rand_core::OsRng;
use x509_parser::pem::parse_x509_pem;

use crate::host::{holds, host, lacks};
use crate::packages::DEB;
use crate::sandbox::{Run, Sandbox};
use crate::unpacked::{self, sha256};

const TOKEN: &str = "abcdef.0123456789abcdef";
const CA: &str = "--set cluster.ca=pki/ca.pem";
const EMBED: &str = "--set credentials.embed=true";

fn with_authority() -> Sandbox {
    let sandbox = host("join: certificate\nnodeIP: 192.0.2.1\ncredentials: {dir: ../pki}");
    sandbox.run("pki ca").ok();
    sandbox
}

#[test]
fn an_issued_certificate_names_the_node_and_passes_the_checks() {
    let sandbox = with_authority();
    sandbox
        .run(&format!("pki issue {CA}"))
        .ok()
        .says("Issued 1 certificate");
    let (_, pem) = parse_x509_pem(&sandbox.bytes("pki/a.pem")).unwrap();
    let certificate = pem.parse_x509().unwrap();
    assert_eq!(
        certificate.subject().to_string(),
        "O=system:nodes, CN=system:node:a"
    );
    let names = &certificate
        .subject_alternative_name()
        .unwrap()
        .unwrap()
        .value
        .general_names;
    assert_eq!(
        format!("{names:?}"),
        r#"[DNSName("a"), IPAddress([192, 0, 2, 1])]"#
    );
    assert_eq!(
        [
            sandbox.mode("pki/ca-key.pem"),
            sandbox.mode("pki/a-key.pem")
        ],
        [0o600; 2]
    );

    holds(
        &sandbox.rendered(CA, "var/lib/kubelet/kubeconfig"),
        &["client-key: /var/lib/kubelet/a-key.pem"],
    );
    assert_eq!(
        sandbox.rendered(CA, "var/lib/kubernetes/ca.pem"),
        sandbox.read("pki/ca.pem")
    );
    assert!(!sandbox.exists("out/rendered/a/var/lib/kubelet/a-key.pem"));
    sandbox
        .run(&format!("build {CA} {EMBED}"))
        .ok()
        .says("Secrets are embedded in 3 packages");
    let files = unpacked::deb(&sandbox.bytes(DEB), "data");
    assert_eq!(
        files["var/lib/kubelet/a-key.pem"],
        (0o600, sandbox.bytes("pki/a-key.pem"))
    );
    assert_eq!(sandbox.mode(DEB), 0o600);
}

#[test]
fn nothing_is_overwritten_unasked_and_the_ca_never() {
    let sandbox = with_authority();
    sandbox
        .shell(&format!("nodepack pki issue {CA} && nodepack pki token"))
        .ok();
    sandbox.write(
        "more.yaml",
        "extends: profiles/p.yaml\nhosts: {ca: , ca-key: , b: , b-key: }",
    );
    let before = sandbox.tree("pki");
    sandbox.run("pki ca").exits(2).says("--force");
    sandbox.run("pki token").exits(2).says("--force");
    sandbox.run(&format!("pki issue {CA}")).ok().says("kept");
    for (hosts, cause) in [
        ("ca", "the CA's"),
        ("ca-key", "the CA's"),
        ("b*", "would share"),
    ] {
        sandbox
            .run(&format!("pki issue more.yaml {CA} --force --host {hosts}"))
            .exits(2)
            .says(cause);
    }
    assert!(sandbox.tree("pki") == before);
    sandbox.run(&format!("pki issue {CA} --force")).ok();
    assert_ne!(sandbox.bytes("pki/a-key.pem"), before["a-key.pem"]);
}

#[test]
fn kubeadms_rsa_and_ec_keys_can_issue() {
    let rsa = rsa::RsaPrivateKey::new(&mut OsRng, 2048).unwrap();
    let ec = p256::SecretKey::random(&mut OsRng);
    // kubeadm writes a key without its PKCS#8 wrapper. For EC the curve then has to move inside.
    let bare_ec = sec1::EcPrivateKey {
        private_key: &ec.to_bytes(),
        parameters: Some(const_oid::db::rfc5912::SECP_256_R_1.into()),
        public_key: None,
    }
    .to_pem(LF);
    for (wrapped, bare) in [
        (
            rsa.to_pkcs8_pem(LF),
            rsa.to_pkcs1_pem(LF).unwrap().to_string(),
        ),
        (ec.to_pkcs8_pem(LF), bare_ec.unwrap()),
    ] {
        let key = KeyPair::from_pem(&wrapped.unwrap()).unwrap();
        let mut parameters = CertificateParams::default();
        parameters.is_ca = rcgen::IsCa::Ca(rcgen::BasicConstraints::Unconstrained);
        let sandbox = with_authority()
            .with("k/ca.crt", parameters.self_signed(&key).unwrap().pem())
            .with("k/ca.key", bare);
        sandbox.run("pki issue --ca k/ca.crt").ok();
        sandbox.is_clean("--set cluster.ca=k/ca.crt");
    }
}

#[test]
fn a_certificate_must_serve_for_each_use_that_it_gets() {
    let sandbox = with_authority();
    let authority = KeyPair::from_pem(&sandbox.read("pki/ca-key.pem")).unwrap();
    let issuer = Issuer::from_ca_cert_pem(&sandbox.read("pki/ca.pem"), authority).unwrap();
    let issue = |purpose| {
        let (key, mut parameters) = (KeyPair::generate().unwrap(), CertificateParams::default());
        let subject = &mut parameters.distinguished_name;
        subject.push(DnType::CommonName, "system:node:a");
        subject.push(DnType::OrganizationName, "system:nodes");
        parameters.extended_key_usages = vec![purpose];
        sandbox.write(
            "pki/a.pem",
            parameters.signed_by(&key, &issuer).unwrap().pem(),
        );
        sandbox.write("pki/a-key.pem", key.serialize_pem());
    };
    issue(ExtendedKeyUsagePurpose::ServerAuth);
    sandbox.finds(CA, "bad-certificate", "is not for client authentication");

    issue(ExtendedKeyUsagePurpose::ClientAuth);
    sandbox.is_clean(&format!("{CA} --set kubelet.serverTLSBootstrap=true"));
    for embed in ["", EMBED] {
        let run = sandbox.run(&format!("check {CA} {embed}")).ok();
        run.says("is not for server authentication")
            .says("1 warning");
    }
    sandbox.run(&format!("render {CA} {EMBED}")).ok();
    let linted = sandbox.run("lint --root out/rendered/a");
    linted
        .says("bad-tls-file")
        .says("is not for server authentication");
}

#[test]
fn what_would_fail_on_the_node_fails_the_check() {
    let sandbox = with_authority();
    let authority = KeyPair::from_pem(&sandbox.read("pki/ca-key.pem")).unwrap();
    let issuer = Issuer::from_ca_cert_pem(&sandbox.read("pki/ca.pem"), authority).unwrap();
    let issue = |name: &str, group: &str, until: i32| {
        let (key, mut parameters) = (KeyPair::generate().unwrap(), CertificateParams::default());
        parameters.distinguished_name.push(DnType::CommonName, name);
        parameters
            .distinguished_name
            .push(DnType::OrganizationName, group);
        parameters.not_after = rcgen::date_time_ymd(until, 1, 1);
        sandbox.write(
            "pki/a.pem",
            parameters.signed_by(&key, &issuer).unwrap().pem(),
        );
        sandbox.write("pki/a-key.pem", key.serialize_pem());
    };
    for (name, group, until, cause) in [
        ("system:node:b", "system:nodes", 4000, "CN `system:node:b`"),
        ("system:node:a", "system:masters", 4000, "system:masters"),
        (
            "system:node:a",
            "system:nodes",
            2001,
            "expired on 2001-01-01",
        ),
    ] {
        issue(name, group, until);
        sandbox.finds(CA, "bad-certificate", cause);
    }
    issue("system:node:a", "system:nodes", 4000);
    sandbox.run("pki ca -o other").ok();
    sandbox.finds(
        "--set cluster.ca=other/ca.pem",
        "bad-certificate",
        "not signed",
    );
    sandbox.finds("--set cluster.ca=pki/ca-key.pem", "bad-ca", "private key");
    sandbox.write(
        "cut.pem",
        sandbox.read("pki/ca.pem") + &sandbox.read("other/ca.pem")[..100],
    );
    sandbox.finds("--set cluster.ca=cut.pem", "bad-ca", "cut off");
    sandbox.write("pki/a-key.pem", sandbox.read("other/ca-key.pem"));
    sandbox.finds(CA, "bad-certificate", "does not match its key");
    sandbox
        .run(&format!("check {EMBED} --set credentials.dir=gone"))
        .exits(1)
        .says("gone/a.pem");
}

#[test]
fn a_token_is_embedded_only_on_request() {
    const FILE: &str = "etc/kubernetes/bootstrap-kubelet.conf";
    let sandbox = host("join: token\ncredentials: {token: {file: ../pki/bootstrap-token}}");
    sandbox
        .run(&format!("check {EMBED}"))
        .exits(1)
        .says("No such file");
    let made = sandbox.run("pki token").ok();
    let token = sandbox.read("pki/bootstrap-token");
    made.omits(&token[7..]);
    assert_eq!(token.len(), 23, "kubeadm does not trim a line break");
    holds(
        &sandbox.read("pki/bootstrap-token-secret.yaml"),
        &[&token[7..], "expiration"],
    );
    lacks(&sandbox.rendered("", FILE), &[&token]);
    holds(&sandbox.rendered(EMBED, FILE), &[&token]);
    sandbox.write("pki/bootstrap-token", "TooShort.secret");
    sandbox
        .run("check")
        .exits(1)
        .says("pki/bootstrap-token, which does not hold")
        .omits("TooShort");
}

#[test]
fn kubeadm_discovers_by_an_embedded_token_and_the_cas_hash() {
    let sandbox = host("kubeadm: {role: worker}\ncredentials: {token: {env: T}}");
    sandbox.run("pki ca").ok();
    Run::of(sandbox.command("check").env("T", "")).ok();
    sandbox
        .run(&format!("check {EMBED}"))
        .exits(1)
        .says("T, which is not set");
    Run::of(
        sandbox
            .command(&format!("render {CA} {EMBED}"))
            .env("T", TOKEN),
    )
    .ok()
    .says("hold secrets");
    let hash = sha256(
        KeyPair::from_pem(&sandbox.read("pki/ca-key.pem"))
            .unwrap()
            .subject_public_key_info(),
    );
    holds(
        &sandbox.read("out/rendered/a/etc/kubernetes/kubeadm-config.yaml"),
        &[TOKEN, &hash],
    );
    assert!(!sandbox.exists("out/rendered/a/etc/kubernetes/pki/ca.crt"));
}

#[test]
fn no_output_shows_a_secret() {
    const SECRET: &str = "0123456789abcdef";
    for settings in [
        "credentials: {token: abcdef.@}",
        "credentials: {token: {file: abcdef.@, wrong: 1}}",
        "join: token\ncredentials: {embed: true, token: {env: ABCDEF.@}}",
        "credentials: {token: {value: ABCDEF.@}}",
        "credentials: {token: abcdef.@",
        "vars:\n  password: a, b @: c",
        "vars: {apiKey: @}",
        "files: {/x: {content: @, secret: true, mode: 999}}",
        "files:\n  /x:\n    secret: true\n    content: |\n      a\n\t@",
        "files: {/x: @}",
        "files: {/x: {contents: @}}",
        "templates: |\n  -----BEGIN PRIVATE KEY-----\n  @\n  -----END PRIVATE KEY-----",
        "unit: {environment: {HTTPS_PROXY: 'http://me:@@proxy'}, wrong: 1}",
        "kubelet: {staticPodURLHeader: {X-Auth: [@]}, wrong: 1}",
        "kubeadm: {join: {controlPlane: {certificateKey: @}}, wrong: 1}",
        "binaries: {kubelet: {url: 'https://127.0.0.1/k?X-Amz-Signature=@'}}",
    ] {
        let sandbox = host(&settings.replacen('@', SECRET, 1));
        for command in [
            "check",
            "check --output-format json",
            "check --output-format sarif",
            "explain a",
            "explain a --output-format json",
        ] {
            sandbox.run(command).omits(SECRET);
        }
    }
    for set in [
        "credentials.token=abcdef.@",
        "abcdef.@",
        "vars.password=[@",
        "files./x.content=@",
        "vars.password=@ --set vars.password=b",
    ] {
        host("")
            .run(&format!("explain a --set {}", set.replace('@', SECRET)))
            .omits(SECRET);
    }
    let sandbox = host("join: token\ncredentials: {embed: true, token: {env: T}}");
    sandbox
        .shell(&format!("export T={TOKEN}; nodepack build && nodepack explain a && cat out/packages/manifest.json"))
        .ok()
        .omits(SECRET);
}

#[test]
fn what_a_killed_run_left_is_finished_or_removed() {
    let sandbox = with_authority();
    sandbox.run(&format!("pki issue {CA}")).ok();
    sandbox.write("pki/.nodepack-notes1", "mine");
    let whole = sandbox.tree("pki");
    let script = "cd pki && mkdir .nodepack-pki-unfinished .nodepack-pki-to-add
        cp a-key.pem .nodepack-pki-unfinished/b-key.pem
        cp a-key.pem .nodepack-Ab12Cd
        cp ca.pem .nodepack-pki-to-add/a.pem
        mv a-key.pem .nodepack-pki-to-add/";
    sandbox.shell(script).ok();
    sandbox.run(&format!("pki issue {CA}")).ok().says("kept");
    assert!(sandbox.tree("pki") == whole, "{:?}", sandbox.list("pki"));

    sandbox.shell("rm pki/a-key.pem").ok();
    sandbox
        .run(&format!("pki issue {CA}"))
        .exits(2)
        .says("--force --host a");
}

#[test]
fn runs_at_the_same_time_leave_whole_pairs() {
    let sandbox = with_authority();
    let script = format!("for run in 1 2 3 4; do nodepack pki issue {CA} --force & done; wait");
    sandbox.shell(&script).omits("error");
    sandbox.is_clean(CA);
    assert_eq!(
        sandbox.list("pki"),
        ["a-key.pem", "a.pem", "ca-key.pem", "ca.pem"]
    );
}
