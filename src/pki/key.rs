//! The kinds of key that Go's `crypto/x509` knows: RSA, ECDSA on the NIST curves, and Ed25519.

use const_oid::db::{rfc5912, rfc8410};
use der::Decode;
use der::asn1::{ObjectIdentifier, OctetStringRef};
use p256::ecdsa::signature::{SignatureEncoding, Signer};
use p256::elliptic_curve::rand_core::OsRng;
use p256::pkcs8::{PrivateKeyInfo, SubjectPublicKeyInfoRef};
use rsa::pkcs1::{self, DecodeRsaPrivateKey};
use rsa::{BigUint, Pkcs1v15Sign, RsaPrivateKey, RsaPublicKey};
use sec1::EcPrivateKey;
use sha2_for_rsa::{Digest, Sha256};

use super::pem;

/// No CA has a larger key, and the time to verify with one grows quickly.
const MOST_RSA_BITS: usize = 16384;

#[derive(PartialEq)]
pub enum PublicKey {
    Rsa(RsaPublicKey),
    P256(p256::PublicKey),
    P384(p384::PublicKey),
    P521(p521::PublicKey),
    Ed25519(ed25519_dalek::VerifyingKey),
}

impl PublicKey {
    /// Reads a `SubjectPublicKeyInfo`.
    pub fn parse(der: &[u8]) -> Option<Self> {
        let info = SubjectPublicKeyInfoRef::from_der(der).ok()?;
        let bytes = info.subject_public_key.as_bytes()?;
        match info.algorithm.oid {
            rfc5912::RSA_ENCRYPTION => {
                let key = pkcs1::RsaPublicKey::from_der(bytes).ok()?;
                let modulus = BigUint::from_bytes_be(key.modulus.as_bytes());
                let exponent = BigUint::from_bytes_be(key.public_exponent.as_bytes());
                let key = RsaPublicKey::new_with_max_size(modulus, exponent, MOST_RSA_BITS);
                key.ok().map(Self::Rsa)
            }
            rfc5912::ID_EC_PUBLIC_KEY => {
                Self::on_curve(info.algorithm.parameters_oid().ok()?, bytes)
            }
            rfc8410::ID_ED_25519 => bytes.try_into().ok().map(Self::Ed25519),
            _ => None,
        }
    }

    /// Reads a point of the named curve.
    pub fn on_curve(curve: ObjectIdentifier, point: &[u8]) -> Option<Self> {
        let key = match curve {
            rfc5912::SECP_256_R_1 => p256::PublicKey::from_sec1_bytes(point).map(Self::P256),
            rfc5912::SECP_384_R_1 => p384::PublicKey::from_sec1_bytes(point).map(Self::P384),
            rfc5912::SECP_521_R_1 => p521::PublicKey::from_sec1_bytes(point).map(Self::P521),
            _ => return None,
        };
        key.ok()
    }
}

pub enum PrivateKey {
    Rsa(Box<RsaPrivateKey>),
    P256(p256::SecretKey),
    P384(p384::SecretKey),
    P521(p521::SecretKey),
    Ed25519(Box<ed25519_dalek::SigningKey>),
}

impl PrivateKey {
    /// Reads the first private key of a PEM file. Whatever its label says, it may be in PKCS#8,
    /// PKCS#1 or SEC1, as for `parsePrivateKey` in Go's `crypto/tls/tls.go`.
    pub fn first_in(text: &str) -> Option<Self> {
        let mut blocks = pem::blocks(text).into_iter();
        let der = blocks
            .find(|block| block.label.ends_with("PRIVATE KEY"))?
            .der;
        match PrivateKeyInfo::from_der(&der) {
            Ok(info) => Self::from_pkcs8(&info),
            Err(_) => Self::from_pkcs1(&der).or_else(|| Self::from_sec1(&der, None)),
        }
    }

    fn from_pkcs8(info: &PrivateKeyInfo) -> Option<Self> {
        match info.algorithm.oid {
            rfc5912::RSA_ENCRYPTION => Self::from_pkcs1(info.private_key),
            rfc5912::ID_EC_PUBLIC_KEY => {
                Self::from_sec1(info.private_key, info.algorithm.parameters_oid().ok())
            }
            rfc8410::ID_ED_25519 => {
                let seed = OctetStringRef::from_der(info.private_key).ok()?;
                let key = seed.as_bytes().try_into().ok()?;
                Some(Self::Ed25519(Box::new(key)))
            }
            _ => None,
        }
    }

    fn from_pkcs1(der: &[u8]) -> Option<Self> {
        let key = RsaPrivateKey::from_pkcs1_der(der).ok()?;
        Some(Self::Rsa(Box::new(key)))
    }

    /// `curve` is the one that a PKCS#8 wrapper names.
    fn from_sec1(der: &[u8], curve: Option<ObjectIdentifier>) -> Option<Self> {
        let key = EcPrivateKey::from_der(der).ok()?;
        let scalar = key.private_key;
        let key = match curve.or_else(|| key.parameters?.named_curve())? {
            rfc5912::SECP_256_R_1 => p256::SecretKey::from_slice(scalar).map(Self::P256),
            rfc5912::SECP_384_R_1 => p384::SecretKey::from_slice(scalar).map(Self::P384),
            rfc5912::SECP_521_R_1 => p521::SecretKey::from_slice(scalar).map(Self::P521),
            _ => return None,
        };
        key.ok()
    }

    /// Whether this is the private half of a `SubjectPublicKeyInfo`.
    pub fn belongs_to(&self, public_key: &[u8]) -> bool {
        let own = match self {
            Self::Rsa(key) => PublicKey::Rsa(key.to_public_key()),
            Self::P256(key) => PublicKey::P256(key.public_key()),
            Self::P384(key) => PublicKey::P384(key.public_key()),
            Self::P521(key) => PublicKey::P521(key.public_key()),
            Self::Ed25519(key) => PublicKey::Ed25519(key.verifying_key()),
        };
        PublicKey::parse(public_key) == Some(own)
    }

    /// Names the algorithm of `sign`, which is the one that Go chooses for such a key.
    pub fn signature_algorithm(&self) -> ObjectIdentifier {
        match self {
            Self::Rsa(_) => rfc5912::SHA_256_WITH_RSA_ENCRYPTION,
            Self::P256(_) => rfc5912::ECDSA_WITH_SHA_256,
            Self::P384(_) => rfc5912::ECDSA_WITH_SHA_384,
            Self::P521(_) => rfc5912::ECDSA_WITH_SHA_512,
            Self::Ed25519(_) => rfc8410::ID_ED_25519,
        }
    }

    pub fn sign(&self, message: &[u8]) -> anyhow::Result<Vec<u8>> {
        Ok(match self {
            Self::Rsa(key) => {
                let padding = Pkcs1v15Sign::new::<Sha256>();
                key.sign_with_rng(&mut OsRng, padding, &Sha256::digest(message))?
            }
            Self::P256(key) => {
                let key = p256::ecdsa::SigningKey::from(key);
                Signer::<p256::ecdsa::DerSignature>::try_sign(&key, message)?.to_vec()
            }
            Self::P384(key) => {
                let key = p384::ecdsa::SigningKey::from(key);
                Signer::<p384::ecdsa::DerSignature>::try_sign(&key, message)?.to_vec()
            }
            Self::P521(key) => {
                let key = p521::ecdsa::SigningKey::from_bytes(&key.to_bytes())?;
                key.try_sign(message)?.to_der().to_vec()
            }
            Self::Ed25519(key) => key.try_sign(message)?.to_vec(),
        })
    }
}
