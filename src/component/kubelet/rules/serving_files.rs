//! The files behind the kubelet's own TLS settings, where they could be read.

use super::Context;
use super::network::serves;
use crate::component::kubelet::installed::Installed;
use crate::diagnostic::{Severity, rules};
use crate::pki::credential::{self, Certificate};

rules! {
    BAD_TLS_FILE = "bad-tls-file", Error,
        "The kubelet exits unless its client CA and serving certificate are PEM certificates, and its key is the one of that certificate.",
        "put the right file there", [Credential];
}

const CLIENT_CA: &str = "authentication.x509.clientCAFile";
const CERTIFICATE: &str = "tlsCertFile";
const KEY: &str = "tlsPrivateKeyFile";

/// Mirrors `BuildAuthn` in cmd/kubelet/app/auth.go, and `NewMainKubelet` in pkg/kubelet/kubelet.go.
pub fn check(cx: &mut Context, node: &Installed) {
    let config = cx.config;
    let text = |field: &str| node.tls_files.get(field).map(|file| &*file.text);
    if let Some(authority) = text(CLIENT_CA) {
        certificates(cx, CLIENT_CA, authority);
    }
    if !serves(config) || config.is("serverTLSBootstrap") {
        return;
    }
    if let Some(certificate) = text(CERTIFICATE) {
        certificates(cx, CERTIFICATE, certificate);
    }
    let Some(key) = text(KEY) else {
        return;
    };
    if let Some(fault) = credential::key_fault(key) {
        cx.report_that(&BAD_TLS_FILE, &[KEY], format!("which {fault}"));
    } else if text(CERTIFICATE)
        .is_some_and(|certificate| credential::is_of_other_key(certificate, key))
    {
        cx.report_that(
            &BAD_TLS_FILE,
            &[KEY, CERTIFICATE],
            format!("which is not the key of {CERTIFICATE}"),
        );
    }
}

fn certificates(cx: &mut Context, field: &str, text: &str) {
    let certificates = Certificate::all_in(text);
    // A bundle of CAs lasts as long as its latest, and a chain as long as its first.
    let deciding = if field == CLIENT_CA {
        certificates
            .iter()
            .max_by_key(|certificate| certificate.not_after)
    } else {
        certificates.first()
    };
    let Some(deciding) = deciding else {
        return cx.report_that(&BAD_TLS_FILE, &[field], "which holds no PEM certificate");
    };
    let fault = if let Some(date) = deciding.expired(cx.node.now) {
        Some(format!("expired on {date}"))
    } else if field == CLIENT_CA {
        None
    } else if !deciding.is_for_servers {
        Some("is not for server authentication".into())
    } else {
        credential::algorithm_fault(deciding, cx.config.catalog)
    };
    if let Some(fault) = fault {
        let message = format!(
            "{}, whose certificate {fault}, so `kubectl logs` and `exec` may fail",
            cx.state(field)
        );
        cx.report(
            &[field],
            BAD_TLS_FILE
                .finding(message)
                .with_severity(Severity::Warning),
        );
    }
}
