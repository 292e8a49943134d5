//! Making a CA, and node certificates from one.

use anyhow::{Context, anyhow, bail, ensure};
use const_oid::db::rfc4519;
use p256::elliptic_curve::rand_core::OsRng;
use p256::pkcs8::{EncodePrivateKey, EncodePublicKey, LineEnding};
use time::{Duration, OffsetDateTime};

use super::certificate::Certificate;
use super::draft::{self, Draft, Issuer, Purpose};
use super::key::PrivateKey;
use super::{NODE_GROUP, inspect, user_name};

/// A certificate is valid from this long ago, since a node's clock may lag.
const BACKDATING: Duration = Duration::minutes(5);

/// A new certificate and its key, both in PEM.
pub struct Issued {
    pub certificate: String,
    pub key: String,
}

/// Makes a self-signed CA.
pub fn authority(name: &str, now: OffsetDateTime, days: u16) -> anyhow::Result<Issued> {
    ensure!(!name.is_empty(), "a CA needs a name");
    let key = p256::SecretKey::random(&mut OsRng);
    let public_key = key.public_key().to_public_key_der()?;
    let issuer = Issuer {
        name: draft::name(&[(rfc4519::CN, name)])?,
        key_identifier: draft::key_identifier(public_key.as_bytes()),
        key: PrivateKey::P256(key.clone()),
    };
    let draft = Draft {
        subject: &issuer.name,
        public_key: public_key.as_bytes(),
        not_before: now - BACKDATING,
        not_after: now + Duration::days(days.into()),
        purpose: Purpose::Authority,
    };
    Ok(Issued {
        certificate: draft.sign(&issuer)?,
        key: key.to_pkcs8_pem(LineEnding::LF)?.to_string(),
    })
}

/// A CA with its key, ready to sign.
pub struct Authority {
    issuer: Issuer,
    expires: OffsetDateTime,
}

impl Authority {
    /// Reads a CA from PEM, and refuses one whose certificates no node would accept.
    /// Of a bundle, it takes the certificate that the key belongs to.
    pub fn load(certificates: &str, key: &str, now: OffsetDateTime) -> anyhow::Result<Self> {
        let now = now.unix_timestamp();
        inspect::check_authority(certificates, now)
            .map_err(|cause| anyhow!("the certificate file {cause}"))?;
        let key = PrivateKey::first_in(key)
            .context("the key is not an unencrypted PEM private key for RSA, ECDSA or Ed25519")?;
        let certificate = Certificate::all_in(certificates)
            .into_iter()
            .filter(|certificate| key.belongs_to(&certificate.der.public_key))
            .max_by_key(|own| (own.validity_fault(now).is_none(), own.not_after))
            .context("the key does not match the certificate")?;
        ensure!(
            certificate.may_sign,
            "the certificate is not a CA's, or its key usage does not allow signing certificates"
        );
        if let Some(fault) = certificate.validity_fault(now) {
            bail!("the certificate {fault}");
        }
        let derived = || draft::key_identifier(&certificate.der.public_key);
        Ok(Self {
            issuer: Issuer {
                key_identifier: certificate.key_identifier.unwrap_or_else(derived),
                name: certificate.der.subject,
                key,
            },
            expires: certificate.not_after,
        })
    }

    /// Issues one certificate that serves as a kubelet's client and server certificate.
    /// `names` are DNS names or addresses.
    pub fn issue(
        &self,
        node: &str,
        names: &[String],
        now: OffsetDateTime,
        days: u16,
    ) -> anyhow::Result<Issued> {
        let key = p256::SecretKey::random(&mut OsRng);
        let public_key = key.public_key().to_public_key_der()?;
        let draft = Draft {
            subject: &draft::name(&[(rfc4519::O, NODE_GROUP), (rfc4519::CN, &user_name(node))])?,
            public_key: public_key.as_bytes(),
            not_before: now - BACKDATING,
            not_after: self.expires.min(now + Duration::days(days.into())),
            purpose: Purpose::Node { names },
        };
        Ok(Issued {
            certificate: draft.sign(&self.issuer)?,
            key: key.to_pkcs8_pem(LineEnding::LF)?.to_string(),
        })
    }
}
