//! Certificates and keys that are already on a node, read as Go's crypto/tls reads them.

pub use super::certificate::Certificate;
use super::key::PrivateKey;
use super::pem::{self, Block};
use super::signature::Algorithm;
use crate::catalog::Catalog;

/// Says why Go finds no usable private key in `text`, in words that follow the file's name.
pub fn key_fault(text: &str) -> Option<&'static str> {
    let is_key = |block: &Block| block.label.contains("PRIVATE");
    if text.contains("BEGIN ENCRYPTED PRIVATE KEY") || text.contains("Proc-Type: 4,ENCRYPTED") {
        Some("is protected by a passphrase")
    } else if text.contains("BEGIN OPENSSH PRIVATE KEY") {
        Some("is an SSH key")
    } else if !pem::blocks(text).iter().any(is_key) {
        Some("holds no PEM private key")
    } else {
        None
    }
}

/// Whether the first certificate is known to belong to another key. A key of a rare kind gets no verdict.
pub fn is_of_other_key(certificate: &str, key: &str) -> bool {
    match (
        Certificate::all_in(certificate).first(),
        PrivateKey::first_in(key),
    ) {
        (Some(certificate), Some(key)) => !key.belongs_to(&certificate.der.public_key),
        _ => false,
    }
}

/// Says why Kubernetes refuses the way that a certificate is signed, whoever signed it, in words
/// that follow "the certificate".
pub fn algorithm_fault(certificate: &Certificate, catalog: &Catalog) -> Option<String> {
    if certificate.is_self_issued() {
        return None;
    }
    let name = match Algorithm::parse(&certificate.der.signature_algorithm) {
        Ok(algorithm) if algorithm.uses_sha1() && catalog.behaviour.refuses_sha1_certificates => {
            return Some("is signed with SHA-1, which this version of Kubernetes refuses".into());
        }
        Ok(_) => return None,
        Err(name) => name,
    };
    Some(format!("is signed with {name}, which Kubernetes refuses"))
}
