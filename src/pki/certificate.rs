//! Reads of a certificate (RFC 5280) what Go's `crypto/x509` decides by.
//!
//! Names and the signed part stay the bytes that they were, since that is how Go compares them.

use const_oid::db::{rfc4519, rfc5280};
use der::asn1::{AnyRef, BitStringRef, BmpString, ObjectIdentifier, OctetStringRef};
use der::{Decode, Encode, Reader, SliceReader, Tag, TagNumber, Tagged};
use time::format_description::well_known::Iso8601;
use time::{Date, OffsetDateTime};

use super::pem;

pub const LABEL: &str = "CERTIFICATE";
pub const VERSION_TAG: Tag = explicit(TagNumber::N0);
pub const EXTENSIONS_TAG: Tag = explicit(TagNumber::N3);
/// The place of `keyCertSign` among the bits of a key usage.
const CERTIFICATE_SIGNING_BIT: usize = 5;

const fn explicit(number: TagNumber) -> Tag {
    Tag::ContextSpecific {
        constructed: true,
        number,
    }
}

pub struct Certificate {
    pub common_name: String,
    /// Its organizations.
    pub groups: Vec<String>,
    pub is_for_clients: bool,
    pub is_for_servers: bool,
    /// Whether it is a CA's, and its key usage allows it to sign certificates.
    pub may_sign: bool,
    pub not_before: OffsetDateTime,
    pub not_after: OffsetDateTime,
    pub(super) key_identifier: Option<Vec<u8>>,
    pub(super) signature: Vec<u8>,
    pub(super) der: Encoded,
}

/// Parts of a certificate, each in DER.
pub(super) struct Encoded {
    pub signed_part: Vec<u8>,
    pub signature_algorithm: Vec<u8>,
    pub issuer: Vec<u8>,
    pub subject: Vec<u8>,
    pub public_key: Vec<u8>,
}

impl Certificate {
    /// Reads every certificate of a PEM file that parses, in order.
    pub fn all_in(text: &str) -> Vec<Self> {
        Self::each_in(text).flatten().collect()
    }

    /// Reads the certificates of a PEM file, if there are any and all parse.
    pub fn chain_in(text: &str) -> Option<Vec<Self>> {
        let chain: Vec<Self> = Self::each_in(text).collect::<Option<_>>()?;
        (!chain.is_empty()).then_some(chain)
    }

    fn each_in(text: &str) -> impl Iterator<Item = Option<Self>> {
        let blocks = pem::blocks(text).into_iter();
        blocks
            .filter(|block| block.label == LABEL)
            .map(|block| Self::parse(&block.der))
    }

    fn parse(der: &[u8]) -> Option<Self> {
        let [signed_part, algorithm, signature] = items(AnyRef::from_der(der).ok()?)?[..] else {
            return None;
        };
        let fields = items(signed_part)?;
        let is_version_1 = fields.first()?.tag() != VERSION_TAG;
        let fields = &fields[usize::from(!is_version_1)..];
        let (&[_serial, _algorithm, issuer, validity, subject, public_key], optional) =
            fields.split_first_chunk()?;
        let [not_before, not_after] = items(validity)?[..] else {
            return None;
        };
        let signature: BitStringRef = signature.decode_as().ok()?;
        let mut certificate = Self {
            common_name: texts(subject, rfc4519::CN)?.pop().unwrap_or_default(),
            groups: texts(subject, rfc4519::O)?,
            is_for_clients: true,
            is_for_servers: true,
            // Such a certificate has no extensions with which to say so.
            may_sign: is_version_1,
            not_before: time_of(not_before)?,
            not_after: time_of(not_after)?,
            key_identifier: None,
            signature: signature.raw_bytes().to_vec(),
            der: Encoded {
                signed_part: signed_part.to_der().ok()?,
                signature_algorithm: algorithm.to_der().ok()?,
                issuer: issuer.to_der().ok()?,
                subject: subject.to_der().ok()?,
                public_key: public_key.to_der().ok()?,
            },
        };
        if let Some(extensions) = optional.iter().find(|field| field.tag() == EXTENSIONS_TAG) {
            certificate.read_extensions(AnyRef::from_der(extensions.value()).ok()?)?;
        }
        Some(certificate)
    }

    fn read_extensions(&mut self, extensions: AnyRef) -> Option<()> {
        let mut is_authority = false;
        let mut usage_allows_signing = true;
        for extension in items(extensions)? {
            let parts = items(extension)?;
            let (&id, value) = (parts.first()?, parts.last()?.value());
            if is(id, rfc5280::ID_CE_BASIC_CONSTRAINTS) {
                let constraints = items(AnyRef::from_der(value).ok()?)?;
                is_authority = constraints
                    .first()
                    .is_some_and(|flag| flag.tag() == Tag::Boolean && flag.value() != [0]);
            } else if is(id, rfc5280::ID_CE_KEY_USAGE) {
                let mut bits = BitStringRef::from_der(value).ok()?.bits();
                usage_allows_signing = bits.nth(CERTIFICATE_SIGNING_BIT) == Some(true);
            } else if is(id, rfc5280::ID_CE_EXT_KEY_USAGE) {
                let purposes = items(AnyRef::from_der(value).ok()?)?;
                let lists = |wanted| purposes.iter().any(|&purpose| is(purpose, wanted));
                let is_for_any = lists(rfc5280::ANY_EXTENDED_KEY_USAGE);
                self.is_for_clients = is_for_any || lists(rfc5280::ID_KP_CLIENT_AUTH);
                self.is_for_servers = is_for_any || lists(rfc5280::ID_KP_SERVER_AUTH);
            } else if is(id, rfc5280::ID_CE_SUBJECT_KEY_IDENTIFIER) {
                let identifier = OctetStringRef::from_der(value).ok()?;
                self.key_identifier = Some(identifier.as_bytes().to_vec());
            }
        }
        self.may_sign = is_authority && usage_allows_signing;
        Some(())
    }

    /// Gives the last day of a certificate that has expired by `now`, in seconds since 1970.
    pub fn expired(&self, now: Option<i64>) -> Option<Date> {
        (self.not_after.unix_timestamp() < now?).then(|| self.not_after.date())
    }

    /// Says why it is not in date at `now`, in words that follow "the certificate".
    pub fn validity_fault(&self, now: i64) -> Option<String> {
        if let Some(date) = self.expired(Some(now)) {
            Some(format!("expired on {date}"))
        } else if self.not_before.unix_timestamp() > now {
            Some(format!("is not valid until {}", self.not_before.date()))
        } else {
            None
        }
    }

    /// Whether it names itself as its issuer, as a root does. Nobody verifies a root's signature.
    pub fn is_self_issued(&self) -> bool {
        self.der.issuer == self.der.subject
    }
}

/// Lists the values in a sequence or a set.
fn items(collection: AnyRef<'_>) -> Option<Vec<AnyRef<'_>>> {
    if !matches!(collection.tag(), Tag::Sequence | Tag::Set) {
        return None;
    }
    let mut reader = SliceReader::new(collection.value()).ok()?;
    let mut items = Vec::new();
    while !reader.is_finished() {
        items.push(reader.decode().ok()?);
    }
    Some(items)
}

/// Compares undecoded, since a company's own identifiers may be longer than `ObjectIdentifier` holds.
fn is(value: AnyRef, identifier: ObjectIdentifier) -> bool {
    value == AnyRef::from(&identifier)
}

/// Lists the values that a name has for one attribute.
fn texts(name: AnyRef, attribute: ObjectIdentifier) -> Option<Vec<String>> {
    let mut texts = Vec::new();
    for part in items(name)? {
        for pair in items(part)? {
            if let Some(&[id, value]) = items(pair).as_deref()
                && is(id, attribute)
            {
                texts.extend(text_of(value));
            }
        }
    }
    Some(texts)
}

fn text_of(value: AnyRef) -> Option<String> {
    match value.tag() {
        Tag::BmpString => Some(BmpString::from_ucs2(value.value()).ok()?.to_string()),
        Tag::TeletexString => Some(value.value().iter().copied().map(char::from).collect()),
        _ => String::from_utf8(value.value().to_vec()).ok(),
    }
}

/// `der`'s own times begin in 1970, and a certificate may begin earlier.
fn time_of(value: AnyRef) -> Option<OffsetDateTime> {
    let digits = str::from_utf8(value.value()).ok()?;
    let century = match value.tag() {
        Tag::UtcTime if digits < "50" => "20",
        Tag::UtcTime => "19",
        Tag::GeneralizedTime => "",
        _ => return None,
    };
    let whole = format!("{century}{digits}");
    let (date, time) = whole.split_at_checked("YYYYMMDD".len())?;
    OffsetDateTime::parse(&format!("{date}T{time}"), &Iso8601::DEFAULT).ok()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pki::issue;

    #[test]
    fn times_reach_from_the_year_1_to_9999() {
        for (tag, digits, date) in [
            (Tag::UtcTime, "491231235959Z", "2049-12-31"),
            (Tag::UtcTime, "500101000000Z", "1950-01-01"),
            (Tag::GeneralizedTime, "00010101000000Z", "0001-01-01"),
            (Tag::GeneralizedTime, "99991231235959Z", "9999-12-31"),
        ] {
            let time = time_of(AnyRef::new(tag, digits.as_bytes()).unwrap());
            assert_eq!(time.unwrap().date().to_string(), date);
        }
    }

    #[test]
    fn a_certificate_that_is_cut_off_does_not_parse() {
        let now = OffsetDateTime::from_unix_timestamp(1_800_000_000).unwrap();
        let text = issue::authority("ca", now, 1).unwrap().certificate;
        let der = &pem::blocks(&text)[0].der;
        assert!(Certificate::parse(der).unwrap().may_sign);
        for length in 0..der.len() {
            assert!(Certificate::parse(&der[..length]).is_none());
        }
    }
}
