//! What would make a node refuse, or be refused for, its certificates. A cause never quotes a key.

use sha2::{Digest, Sha256};

use super::certificate::Certificate;
use super::credential::algorithm_fault;
use super::key::{PrivateKey, PublicKey};
use super::signature::Algorithm;
use super::{NODE_GROUP, user_name};
use crate::base::secret;
use crate::catalog::Catalog;
use crate::diagnostic::quoted;

/// Checks a file of CA certificates. The error continues "the file …".
pub fn check_authority(text: &str, now: i64) -> Result<(), String> {
    if secret::holds_private_key(text) {
        return Err("holds a private key".into());
    }
    let certificates = Certificate::all_in(text);
    let first = certificates.first().ok_or("holds no PEM certificate")?;
    if certificates.len() < text.matches("-----BEGIN CERTIFICATE-----").count() {
        return Err("holds a certificate that is damaged or cut off".into());
    }
    // A bundle may keep a retired CA beside its successor.
    let is_in_date = |certificate: &Certificate| certificate.validity_fault(now).is_none();
    if certificates.iter().any(is_in_date) {
        return Ok(());
    }
    first.validity_fault(now).map_or(Ok(()), Err)
}

/// Hashes each certificate's public key for kubeadm's `caCertHashes`
/// (`cmd/kubeadm/app/util/pubkeypin/pubkeypin.go`).
pub fn public_key_hashes(text: &str) -> Vec<String> {
    let hash = |certificate: &Certificate| {
        let digest = Sha256::digest(&certificate.der.public_key);
        format!("sha256:{}", hex::encode(digest))
    };
    Certificate::all_in(text).iter().map(hash).collect()
}

/// What a node's certificate is held against. The key and the CA are PEM, and absent if not at hand.
pub struct Expected<'a> {
    /// Absent where the machine's own name counts.
    pub node_name: Option<&'a str>,
    pub key: Option<&'a str>,
    pub authority: Option<&'a str>,
    pub catalog: &'a Catalog,
    pub now: i64,
}

/// Lists what is wrong with a node's certificate, which intermediates may follow. Each fault
/// continues "the certificate …".
pub fn node_certificate_faults(chain: &[Certificate], expected: &Expected) -> Vec<String> {
    let Some(leaf) = chain.first() else {
        return vec!["is not a PEM certificate".into()];
    };
    let mut faults = Vec::new();
    faults.extend(user_fault(leaf, expected.node_name));
    faults.extend(group_fault(leaf));
    if !leaf.is_for_clients {
        faults.push("is not for client authentication".into());
    }
    faults.extend(leaf.validity_fault(expected.now));
    if let Some(key) = expected.key {
        faults.extend(key_fault(leaf, key));
    }
    faults.extend(match expected.authority {
        Some(authority) => trust_fault(chain, &Certificate::all_in(authority), expected),
        None => algorithm_fault(leaf, expected.catalog),
    });
    faults
}

fn user_fault(certificate: &Certificate, node_name: Option<&str>) -> Option<String> {
    let user = &certificate.common_name;
    let is_right = match node_name {
        Some(node) => *user == user_name(node),
        None => user.starts_with(&user_name("")),
    };
    if is_right {
        return None;
    }
    let needed = user_name(node_name.unwrap_or("NAME"));
    Some(format!(
        "has the CN {}, but the node needs `{needed}`",
        quoted(user)
    ))
}

fn group_fault(certificate: &Certificate) -> Option<String> {
    if certificate.groups.iter().any(|group| group == NODE_GROUP) {
        return None;
    }
    Some(format!(
        "has the O (organization) {}, but the node needs `{NODE_GROUP}`",
        quoted(&certificate.groups.join(", "))
    ))
}

fn key_fault(certificate: &Certificate, key: &str) -> Option<String> {
    match PrivateKey::first_in(key) {
        None => Some("has a key file that is not an unencrypted PEM private key".into()),
        Some(key) if key.belongs_to(&certificate.der.public_key) => None,
        Some(_) => Some("does not match its key".into()),
    }
}

/// Follows the chain up to one of the roots, as `buildChains` in Go's `crypto/x509/verify.go` does.
fn trust_fault(
    chain: &[Certificate],
    roots: &[Certificate],
    expected: &Expected,
) -> Option<String> {
    for (index, certificate) in chain.iter().enumerate() {
        let is_itself = |root: &Certificate| root.der.signed_part == certificate.der.signed_part;
        if roots.iter().any(is_itself) {
            return None;
        }
        if let Some(fault) = algorithm_fault(certificate, expected.catalog) {
            let whose = if index == 0 {
                ""
            } else {
                "has an issuer that "
            };
            return Some(format!("{whose}{fault}"));
        }
        let mut signing_roots = roots.iter().filter(|root| signed(root, certificate));
        if let Some(root) = signing_roots.next() {
            // A renewed CA has the name and the key of the old one.
            let fault = issuer_fault(root, expected.now)?;
            let has_sound_twin =
                signing_roots.any(|twin| issuer_fault(twin, expected.now).is_none());
            return (!has_sound_twin).then_some(fault);
        }
        let Some(issuer) = chain
            .get(index + 1)
            .filter(|next| signed(next, certificate))
        else {
            break;
        };
        if let Some(fault) = issuer_fault(issuer, expected.now) {
            return Some(fault);
        }
    }
    Some("was not signed by the CA in cluster.ca".into())
}

fn issuer_fault(issuer: &Certificate, now: i64) -> Option<String> {
    let fault = if !issuer.may_sign {
        "may not sign certificates".into()
    } else if !issuer.is_for_clients {
        "is not for client authentication".into()
    } else {
        issuer.validity_fault(now)?
    };
    Some(format!("has an issuer that {fault}"))
}

fn signed(issuer: &Certificate, subject: &Certificate) -> bool {
    if subject.der.issuer != issuer.der.subject {
        return false;
    }
    let algorithm = Algorithm::parse(&subject.der.signature_algorithm);
    match (algorithm, PublicKey::parse(&issuer.der.public_key)) {
        (Ok(algorithm), Some(key)) => {
            algorithm.verifies(&key, &subject.der.signed_part, &subject.signature)
        }
        _ => false,
    }
}
