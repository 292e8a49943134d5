//! CAs and signatures of every kind that OpenSSL makes. OpenSSL judges what `pki issue` signs, and
//! Go's verifier, in kubeadm, judges what `check` says of other people's certificates.

use crate::support::{AS_NOBODY, NEWEST, Shell, Work, judge_all, kubernetes};

const PROFILE: &str = "
version: 1.34.3
cluster: {server: 'https://127.0.0.1:6443', serviceCIDR: 10.96.0.0/12, ca: ../ca.pem}
credentials: {dir: ../pki}
hosts:
  node: {join: certificate, nodeIP: 192.0.2.7}
";

const RSA: &str = "openssl genrsa 2048";
const P256: &str = "openssl ecparam -genkey -name prime256v1";
const P384: &str = "openssl ecparam -genkey -name secp384r1";
const P521: &str = "openssl ecparam -genkey -name secp521r1";
const ED25519: &str = "openssl genpkey -algorithm ed25519";

fn authority(key: &str, options: &str) -> String {
    format!("{key} >ca-key.pem\nopenssl req -x509 -key ca-key.pem -out ca.pem {options}\n")
}

fn issues_from(authority: &str) -> Result<(), String> {
    let script = format!(
        "{authority}
         nodepack pki issue
         openssl verify -CAfile ca.pem -purpose sslclient pki/node.pem
         openssl verify -CAfile ca.pem -purpose sslserver -verify_ip 192.0.2.7 pki/node.pem
         shown='-noout -nameopt dump_all,dump_der'
         diff <(openssl x509 -in ca.pem -subject $shown | cut -d= -f2-) \
              <(openssl x509 -in pki/node.pem -issuer $shown | cut -d= -f2-)
         nodepack check"
    );
    Work::with_profile(PROFILE).attempt(&script).map(drop)
}

#[test]
fn every_form_of_key_issues() {
    let mut keys = vec![
        ED25519.to_owned(),
        "openssl genrsa -traditional 3072".into(),
    ];
    for key in [RSA, P256, P384, P521] {
        keys.extend([key.to_owned(), format!("{key} | openssl pkey")]);
    }
    keys.push(format!("{P256} | openssl ec -no_public"));
    judge_all(&keys, |key| issues_from(&authority(key, "-subj /CN=ca")));
}

#[test]
fn the_name_of_any_ca_is_kept() {
    let mut authorities = vec![
        authority(P256, "-subj '/DC=org/DC=example/CN=Corp CA'"),
        authority(
            P256,
            "-subj '/OU=a/OU=b/CN=x/CN=y/emailAddress=a@example.org'",
        ),
        authority(
            P256,
            "-multivalue-rdn -subj '/O=Corp/CN=ca+serialNumber=7+OU=ops'",
        ),
        authority(
            P256,
            "-subj /CN=ca -addext subjectKeyIdentifier=0102 -addext authorityKeyIdentifier=none -days 20000",
        ),
    ];
    // PrintableString, T61String, BMPString and UTF8String; the first is also of version 1.
    for (mask, name) in [
        ("0x2", "Corp"),
        ("0x4", "Bär"),
        ("0x800", "证书"),
        ("0x2000", "证书"),
    ] {
        let config =
            format!("<(printf '[req]\\nstring_mask=MASK:{mask}\\ndistinguished_name=req')");
        authorities.push(authority(
            P256,
            &format!("-config {config} -utf8 -subj /CN={name}"),
        ));
    }
    judge_all(&authorities, |authority| issues_from(authority));
}

#[test]
fn a_ca_that_may_not_sign_does_not_issue() {
    for limit in ["keyUsage=digitalSignature", "basicConstraints=CA:FALSE"] {
        let made = authority(P256, &format!("-subj /CN=ca -addext {limit}"));
        Work::with_profile(PROFILE).refuses(&format!("{made} nodepack pki issue"), "is not a CA's");
    }
}

struct Signature {
    key: &'static str,
    options: &'static str,
    minor: u32,
    /// What `check` says, if Go refuses it.
    refusal: Option<&'static str>,
}

const fn accepted(key: &'static str, options: &'static str) -> Signature {
    Signature {
        key,
        options,
        minor: NEWEST,
        refusal: None,
    }
}

const fn refused(key: &'static str, options: &'static str, refusal: &'static str) -> Signature {
    Signature {
        refusal: Some(refusal),
        ..accepted(key, options)
    }
}

const SIGNATURES: &[Signature] = &[
    accepted(RSA, "-sha384"),
    accepted(RSA, "-sha512"),
    accepted(
        RSA,
        "-sha256 -sigopt rsa_padding_mode:pss -sigopt rsa_pss_saltlen:digest",
    ),
    accepted(
        RSA,
        "-sha384 -sigopt rsa_padding_mode:pss -sigopt rsa_pss_saltlen:digest",
    ),
    accepted(
        RSA,
        "-sha512 -sigopt rsa_padding_mode:pss -sigopt rsa_pss_saltlen:digest",
    ),
    accepted(P256, "-sha512"),
    accepted(P384, "-sha256"),
    accepted(P384, "-sha512"),
    accepted(P521, "-sha256"),
    accepted(P521, "-sha512"),
    accepted(ED25519, ""),
    Signature {
        minor: 23,
        ..accepted(RSA, "-sha1")
    },
    Signature {
        minor: 23,
        ..accepted(P384, "-sha1")
    },
    Signature {
        minor: 24,
        ..refused(RSA, "-sha1", "SHA-1")
    },
    refused(P256, "-sha1", "SHA-1"),
    // A newer Go names the signatures that it takes, so OpenSSL would not even send it these two.
    Signature {
        minor: 24,
        ..refused(RSA, "-md5", "MD5")
    },
    Signature {
        minor: 24,
        ..refused(P256, "-sha224", "SHA-224")
    },
    refused(
        RSA,
        "-sigopt rsa_padding_mode:pss -sigopt rsa_pss_saltlen:max",
        "RSA-PSS",
    ),
];

/// The script has a network of its own, and its server ends with it.
const SERVE: &str = "
ip link set lo up
openssl s_server -accept 127.0.0.1:6443 -cert pki/node.pem -key pki/node-key.pem -tls1_2 -cipher DEFAULT@SECLEVEL=0 -www >server.log &
timeout 30 sh -c 'until grep -qs ACCEPT server.log; do sleep 0.1; done'
";

const KUBECONFIG: &str = "
clusters: [{name: c, cluster: {server: 'https://127.0.0.1:6443', certificate-authority: ca.pem}}]
users: [{name: u, user: {token: t}}]
contexts: [{name: c, context: {cluster: c, user: u}}]
current-context: c
";

fn agrees_with_go(signature: &Signature) -> Result<(), String> {
    let Signature {
        key,
        options,
        minor,
        refusal,
    } = signature;
    let work = Work::with_profile(PROFILE);
    work.write("kubeconfig", KUBECONFIG);
    work.run(&authority(key, "-subj /CN=ca"));
    work.run(&format!(
        "chmod a+r kubeconfig && mkdir pki && {P256} >pki/node-key.pem
         openssl req -new -key pki/node-key.pem -subj /O=system:nodes/CN=system:node:node |
           openssl x509 -req -CA ca.pem -CAkey ca-key.pem {options} -out pki/node.pem \
             -extfile <(echo subjectAltName=IP:127.0.0.1)"
    ));
    // Once it trusts the server, it stumbles over the answer, which is a web page.
    let kubeadm = kubernetes(*minor, "kubeadm");
    let go = work.run(&format!(
        "{SERVE} {AS_NOBODY} {kubeadm} token list --kubeconfig kubeconfig 2>&1 || true"
    ));
    let ours = work.attempt(&format!("nodepack check --set version=1.{minor}.0"));
    match (refusal, &ours) {
        (None, Ok(_)) if go.contains("text/html") => Ok(()),
        (Some(cause), Err(ours)) if go.contains("x509:") && ours.contains(cause) => Ok(()),
        _ => Err(format!("{key}, {options}, 1.{minor}:\n{go}{ours:?}")),
    }
}

#[test]
fn check_accepts_the_signatures_that_go_accepts() {
    judge_all(SIGNATURES, agrees_with_go);
}
