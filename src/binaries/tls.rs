//! The cryptography of downloads: ring's, and the ECDSA signatures that ring cannot verify.

use std::sync::LazyLock;

use const_oid::ObjectIdentifier;
use const_oid::db::rfc5912::{SECP_256_R_1, SECP_384_R_1, SECP_521_R_1};
use rustls::SignatureScheme;
use rustls::crypto::{CryptoProvider, WebPkiSupportedAlgorithms, ring};
use rustls::pki_types::{
    AlgorithmIdentifier, InvalidSignature, SignatureVerificationAlgorithm, alg_id,
};

use crate::pki::key::PublicKey;
use crate::pki::signature::{Algorithm, Hash};

type Verifier = &'static dyn SignatureVerificationAlgorithm;

/// ECDSA on one curve with one hash.
#[derive(Debug)]
struct Ecdsa {
    curve: ObjectIdentifier,
    curve_id: AlgorithmIdentifier,
    hash: Hash,
    hash_id: AlgorithmIdentifier,
}

const P521_SHA512: Ecdsa = Ecdsa {
    curve: SECP_521_R_1,
    curve_id: alg_id::ECDSA_P521,
    hash: Hash::Sha512,
    hash_id: alg_id::ECDSA_SHA512,
};

/// A company's own CA may sign in these ways.
const BEYOND_RING: [Verifier; 5] = [
    &P521_SHA512,
    &Ecdsa {
        hash: Hash::Sha384,
        hash_id: alg_id::ECDSA_SHA384,
        ..P521_SHA512
    },
    &Ecdsa {
        hash: Hash::Sha256,
        hash_id: alg_id::ECDSA_SHA256,
        ..P521_SHA512
    },
    &Ecdsa {
        curve: SECP_384_R_1,
        curve_id: alg_id::ECDSA_P384,
        ..P521_SHA512
    },
    &Ecdsa {
        curve: SECP_256_R_1,
        curve_id: alg_id::ECDSA_P256,
        ..P521_SHA512
    },
];

impl SignatureVerificationAlgorithm for Ecdsa {
    fn verify_signature(
        &self,
        public_key: &[u8],
        message: &[u8],
        signature: &[u8],
    ) -> Result<(), InvalidSignature> {
        let key = PublicKey::on_curve(self.curve, public_key).ok_or(InvalidSignature)?;
        if Algorithm::Ecdsa(self.hash).verifies(&key, message, signature) {
            Ok(())
        } else {
            Err(InvalidSignature)
        }
    }

    fn public_key_alg_id(&self) -> AlgorithmIdentifier {
        self.curve_id
    }

    fn signature_alg_id(&self) -> AlgorithmIdentifier {
        self.hash_id
    }
}

#[expect(
    deprecated,
    reason = "ring has no post-quantum key exchange, but the provider that has takes minutes to build"
)]
fn ring_provider() -> CryptoProvider {
    ring::default_provider()
}

static ALGORITHMS: LazyLock<WebPkiSupportedAlgorithms> = LazyLock::new(|| {
    let of_ring = ring_provider().signature_verification_algorithms;
    let in_handshakes: (_, &[Verifier]) = (SignatureScheme::ECDSA_NISTP521_SHA512, &[&P521_SHA512]);
    WebPkiSupportedAlgorithms {
        all: [of_ring.all, &BEYOND_RING].concat().leak(),
        mapping: [of_ring.mapping, &[in_handshakes]].concat().leak(),
    }
});

pub fn provider() -> CryptoProvider {
    CryptoProvider {
        signature_verification_algorithms: *ALGORITHMS,
        ..ring_provider()
    }
}
