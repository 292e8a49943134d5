//! Writes a certificate (RFC 5280), with its issuer's name byte for byte as the issuer has it.

use std::net::IpAddr;

use anyhow::{anyhow, ensure};
use const_oid::db::rfc5280;
use der::asn1::{
    AnyRef, BitStringRef, GeneralizedTime, ObjectIdentifier, OctetStringRef, UintRef, UtcTime,
    Utf8StringRef,
};
use der::pem::LineEnding;
use der::{DateTime, Encode, Tag, TagNumber};
use sha2::{Digest, Sha256};
use time::OffsetDateTime;

use super::certificate::{EXTENSIONS_TAG, LABEL, VERSION_TAG};
use super::key::PrivateKey;
use crate::diagnostic::quoted;

/// Versions count from zero.
const VERSION_3: u8 = 2;
const KEY_IDENTIFIER_BYTES: usize = 20;

/// A certificate that is yet to be signed.
pub struct Draft<'a> {
    /// A `Name`, in DER.
    pub subject: &'a [u8],
    /// A `SubjectPublicKeyInfo`, in DER.
    pub public_key: &'a [u8],
    pub not_before: OffsetDateTime,
    pub not_after: OffsetDateTime,
    pub purpose: Purpose<'a>,
}

pub enum Purpose<'a> {
    Authority,
    /// A client, and a server under these DNS names or addresses.
    Node {
        names: &'a [String],
    },
}

pub struct Issuer {
    /// A `Name`, in DER.
    pub name: Vec<u8>,
    pub key_identifier: Vec<u8>,
    pub key: PrivateKey,
}

/// Encodes a `Name` with one attribute in each of its parts.
pub fn name(attributes: &[(ObjectIdentifier, &str)]) -> der::Result<Vec<u8>> {
    let mut parts = Vec::new();
    for (id, text) in attributes {
        let pair = sequence(&[id.to_der()?, Utf8StringRef::new(text)?.to_der()?])?;
        parts.push(tagged(Tag::Set, &pair)?);
    }
    sequence(&parts)
}

/// Derives the identifier of a `SubjectPublicKeyInfo`.
pub fn key_identifier(public_key: &[u8]) -> Vec<u8> {
    Sha256::digest(public_key)[..KEY_IDENTIFIER_BYTES].to_vec()
}

impl Draft<'_> {
    /// Gives the certificate in PEM.
    pub fn sign(&self, issuer: &Issuer) -> anyhow::Result<String> {
        let mut algorithm = vec![issuer.key.signature_algorithm().to_der()?];
        if matches!(issuer.key, PrivateKey::Rsa(_)) {
            algorithm.push(AnyRef::NULL.to_der()?);
        }
        let algorithm = sequence(&algorithm)?;
        let mut serial = [0; 16];
        getrandom::fill(&mut serial).map_err(|error| anyhow!("no random numbers: {error}"))?;
        let signed_part = sequence(&[
            tagged(VERSION_TAG, &VERSION_3.to_der()?)?,
            UintRef::new(&serial)?.to_der()?,
            algorithm.clone(),
            issuer.name.clone(),
            sequence(&[time(self.not_before)?, time(self.not_after)?])?,
            self.subject.to_vec(),
            self.public_key.to_vec(),
            tagged(EXTENSIONS_TAG, &sequence(&self.extensions(issuer)?)?)?,
        ])?;
        let signature = BitStringRef::from_bytes(&issuer.key.sign(&signed_part)?)?.to_der()?;
        let certificate = sequence(&[signed_part, algorithm, signature])?;
        Ok(der::pem::encode_string(LABEL, LineEnding::LF, &certificate)
            .map_err(der::Error::from)?)
    }

    fn extensions(&self, issuer: &Issuer) -> anyhow::Result<Vec<Vec<u8>>> {
        let own_key = OctetStringRef::new(&key_identifier(self.public_key))?.to_der()?;
        let mut extensions = vec![extension(rfc5280::ID_CE_SUBJECT_KEY_IDENTIFIER, &own_key)?];
        match self.purpose {
            Purpose::Authority => {
                // digitalSignature, keyCertSign and cRLSign
                let usage = BitStringRef::new(1, &[0b1000_0110])?.to_der()?;
                let is_authority = sequence(&[true.to_der()?])?;
                extensions.extend([
                    critical(rfc5280::ID_CE_KEY_USAGE, &usage)?,
                    critical(rfc5280::ID_CE_BASIC_CONSTRAINTS, &is_authority)?,
                ]);
            }
            Purpose::Node { names } => {
                // digitalSignature
                let usage = BitStringRef::new(7, &[0b1000_0000])?.to_der()?;
                let purposes = [rfc5280::ID_KP_CLIENT_AUTH, rfc5280::ID_KP_SERVER_AUTH].to_der()?;
                let issuer_key = sequence(&[implicit(TagNumber::N0, &issuer.key_identifier)?])?;
                let names = names.iter().map(|name| general_name(name));
                let names = sequence(&names.collect::<anyhow::Result<Vec<_>>>()?)?;
                extensions.extend([
                    critical(rfc5280::ID_CE_KEY_USAGE, &usage)?,
                    critical(rfc5280::ID_CE_BASIC_CONSTRAINTS, &sequence(&[])?)?,
                    extension(rfc5280::ID_CE_EXT_KEY_USAGE, &purposes)?,
                    extension(rfc5280::ID_CE_AUTHORITY_KEY_IDENTIFIER, &issuer_key)?,
                    extension(rfc5280::ID_CE_SUBJECT_ALT_NAME, &names)?,
                ]);
            }
        }
        Ok(extensions)
    }
}

/// Encodes an `iPAddress` or a `dNSName`.
fn general_name(name: &str) -> anyhow::Result<Vec<u8>> {
    ensure!(name.is_ascii(), "the name {} is not ASCII", quoted(name));
    Ok(match name.parse() {
        Ok(IpAddr::V4(address)) => implicit(TagNumber::N7, &address.octets())?,
        Ok(IpAddr::V6(address)) => implicit(TagNumber::N7, &address.octets())?,
        Err(_) => implicit(TagNumber::N2, name.as_bytes())?,
    })
}

/// The form with a two-digit year is required for as long as it reaches.
fn time(time: OffsetDateTime) -> der::Result<Vec<u8>> {
    let time = DateTime::from_system_time(time.into())?;
    if time.year() <= UtcTime::MAX_YEAR {
        UtcTime::from_date_time(time)?.to_der()
    } else {
        GeneralizedTime::from_date_time(time).to_der()
    }
}

fn extension(id: ObjectIdentifier, value: &[u8]) -> der::Result<Vec<u8>> {
    sequence(&[id.to_der()?, tagged(Tag::OctetString, value)?])
}

fn critical(id: ObjectIdentifier, value: &[u8]) -> der::Result<Vec<u8>> {
    sequence(&[
        id.to_der()?,
        true.to_der()?,
        tagged(Tag::OctetString, value)?,
    ])
}

fn sequence(items: &[Vec<u8>]) -> der::Result<Vec<u8>> {
    tagged(Tag::Sequence, &items.concat())
}

fn implicit(number: TagNumber, value: &[u8]) -> der::Result<Vec<u8>> {
    tagged(number.context_specific(false), value)
}

fn tagged(tag: Tag, value: &[u8]) -> der::Result<Vec<u8>> {
    AnyRef::new(tag, value)?.to_der()
}
