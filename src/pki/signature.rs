//! Verifies signatures as `checkSignature` in Go's `crypto/x509/x509.go` does.

use const_oid::db::{rfc5912, rfc8410};
use der::Decode;
use der::asn1::ObjectIdentifier;
use p256::ecdsa::signature::hazmat::PrehashVerifier;
use p256::ecdsa::signature::{self, Verifier};
use p256::pkcs8::AlgorithmIdentifierRef;
use rsa::pkcs1::RsaPssParams;
use rsa::{Pkcs1v15Sign, Pss};
use sha1::Sha1;
use sha2_for_rsa::{Digest, Sha256, Sha384, Sha512};

use super::key::PublicKey;

const ECDSA_WITH_SHA_1: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.2.840.10045.4.1");
/// Microsoft's makecert writes this in place of the usual identifier.
const ISO_SHA_1_WITH_RSA: ObjectIdentifier = ObjectIdentifier::new_unwrap("1.3.14.3.2.29");
const P384_BYTES: usize = 48;
const P521_BYTES: usize = 66;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Hash {
    Sha1,
    Sha256,
    Sha384,
    Sha512,
}

impl Hash {
    fn of(self, message: &[u8]) -> Vec<u8> {
        match self {
            Self::Sha1 => Sha1::digest(message).to_vec(),
            Self::Sha256 => Sha256::digest(message).to_vec(),
            Self::Sha384 => Sha384::digest(message).to_vec(),
            Self::Sha512 => Sha512::digest(message).to_vec(),
        }
    }

    fn pkcs1_padding(self) -> Pkcs1v15Sign {
        match self {
            Self::Sha1 => Pkcs1v15Sign::new::<Sha1>(),
            Self::Sha256 => Pkcs1v15Sign::new::<Sha256>(),
            Self::Sha384 => Pkcs1v15Sign::new::<Sha384>(),
            Self::Sha512 => Pkcs1v15Sign::new::<Sha512>(),
        }
    }

    /// Its salt is as long as the hash.
    fn pss_padding(self) -> Pss {
        match self {
            Self::Sha1 => Pss::new::<Sha1>(),
            Self::Sha256 => Pss::new::<Sha256>(),
            Self::Sha384 => Pss::new::<Sha384>(),
            Self::Sha512 => Pss::new::<Sha512>(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Algorithm {
    Rsa(Hash),
    RsaPss(Hash),
    Ecdsa(Hash),
    Ed25519,
}

impl Algorithm {
    /// Reads an `AlgorithmIdentifier`. The error names one that Go does not verify.
    pub fn parse(der: &[u8]) -> Result<Self, &'static str> {
        const UNKNOWN: &str = "a rare algorithm";
        let identifier = AlgorithmIdentifierRef::from_der(der).or(Err(UNKNOWN))?;
        Ok(match identifier.oid {
            rfc5912::SHA_1_WITH_RSA_ENCRYPTION | ISO_SHA_1_WITH_RSA => Self::Rsa(Hash::Sha1),
            rfc5912::SHA_256_WITH_RSA_ENCRYPTION => Self::Rsa(Hash::Sha256),
            rfc5912::SHA_384_WITH_RSA_ENCRYPTION => Self::Rsa(Hash::Sha384),
            rfc5912::SHA_512_WITH_RSA_ENCRYPTION => Self::Rsa(Hash::Sha512),
            ECDSA_WITH_SHA_1 => Self::Ecdsa(Hash::Sha1),
            rfc5912::ECDSA_WITH_SHA_256 => Self::Ecdsa(Hash::Sha256),
            rfc5912::ECDSA_WITH_SHA_384 => Self::Ecdsa(Hash::Sha384),
            rfc5912::ECDSA_WITH_SHA_512 => Self::Ecdsa(Hash::Sha512),
            rfc8410::ID_ED_25519 => Self::Ed25519,
            rfc5912::ID_RSASSA_PSS => Self::RsaPss(pss_hash(&identifier).ok_or(
                "a form of RSA-PSS other than SHA-256, SHA-384 or SHA-512 with a salt as long as the hash",
            )?),
            rfc5912::MD_5_WITH_RSA_ENCRYPTION => return Err("MD5"),
            rfc5912::SHA_224_WITH_RSA_ENCRYPTION | rfc5912::ECDSA_WITH_SHA_224 => {
                return Err("SHA-224");
            }
            _ => return Err(UNKNOWN),
        })
    }

    pub fn uses_sha1(self) -> bool {
        matches!(self, Self::Rsa(Hash::Sha1) | Self::Ecdsa(Hash::Sha1))
    }

    pub fn verifies(self, key: &PublicKey, message: &[u8], signature: &[u8]) -> bool {
        match (self, key) {
            (Self::Rsa(hash), PublicKey::Rsa(key)) => key
                .verify(hash.pkcs1_padding(), &hash.of(message), signature)
                .is_ok(),
            (Self::RsaPss(hash), PublicKey::Rsa(key)) => key
                .verify(hash.pss_padding(), &hash.of(message), signature)
                .is_ok(),
            (Self::Ecdsa(hash), key) => verify_ecdsa(key, &hash.of(message), signature).is_ok(),
            (Self::Ed25519, PublicKey::Ed25519(key)) => signature
                .try_into()
                .and_then(|signature| key.verify(message, &signature))
                .is_ok(),
            _ => false,
        }
    }
}

/// Mirrors `getSignatureAlgorithmFromAI`, which knows three sets of parameters.
fn pss_hash(identifier: &AlgorithmIdentifierRef) -> Option<Hash> {
    let parameters: RsaPssParams = identifier.parameters?.decode_as().ok()?;
    let mask = parameters.mask_gen;
    if mask.oid != rfc5912::ID_MGF_1 || mask.parameters?.oid != parameters.hash.oid {
        return None;
    }
    match (parameters.hash.oid, parameters.salt_len) {
        (rfc5912::ID_SHA_256, 32) => Some(Hash::Sha256),
        (rfc5912::ID_SHA_384, 48) => Some(Hash::Sha384),
        (rfc5912::ID_SHA_512, 64) => Some(Hash::Sha512),
        _ => None,
    }
}

fn verify_ecdsa(key: &PublicKey, digest: &[u8], signature: &[u8]) -> signature::Result<()> {
    // The ecdsa crate refuses a digest under half the curve's size. Leading zeros keep its value.
    let widened = |size: usize| [&vec![0; size.saturating_sub(digest.len())], digest].concat();
    match key {
        PublicKey::P256(key) => p256::ecdsa::VerifyingKey::from(key)
            .verify_prehash(digest, &p256::ecdsa::Signature::from_der(signature)?),
        PublicKey::P384(key) => p384::ecdsa::VerifyingKey::from(key).verify_prehash(
            &widened(P384_BYTES),
            &p384::ecdsa::Signature::from_der(signature)?,
        ),
        PublicKey::P521(key) => p521::ecdsa::VerifyingKey::from_affine(*key.as_affine())?
            .verify_prehash(
                &widened(P521_BYTES),
                &p521::ecdsa::Signature::from_der(signature)?,
            ),
        PublicKey::Rsa(_) | PublicKey::Ed25519(_) => Err(signature::Error::new()),
    }
}
