//! TLS to the database, with the meanings that libpq gives to `sslmode` and its companions.

use std::fmt::Display;
use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{self, WebPkiSupportedAlgorithms, aws_lc_rs};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme};
use tokio_postgres::config::SslMode;
use tokio_postgres_rustls::MakeRustlsConnect;

use super::address::bad_url;
use crate::{Result, StoreError};

/// The URL's `sslmode`, `sslrootcert`, `sslcert` and `sslkey`.
#[derive(Default)]
pub(super) struct TlsOptions {
    pub mode: Option<String>,
    pub roots: Option<String>,
    pub certificate: Option<String>,
    pub key: Option<String>,
}

/// How much of the server's certificate is checked.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
enum Check {
    Nothing,
    Issuer,
    IssuerAndName,
}

impl TlsOptions {
    pub fn connector(&self) -> Result<(SslMode, MakeRustlsConnect)> {
        let (mode, check) = self.strictness()?;
        let trusted = match self.roots.as_deref() {
            _ if check == Check::Nothing => Vec::new(),
            None | Some("system") => rustls_native_certs::load_native_certs().certs,
            Some(path) => certificates("sslrootcert", path)?,
        };
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(trusted.iter().cloned());

        let provider = aws_lc_rs::default_provider();
        let algorithms = provider.signature_verification_algorithms;
        let builder = ClientConfig::builder_with_provider(provider.into())
            .with_safe_default_protocol_versions()
            .map_err(bad_url)?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(Verifier {
                check,
                trusted,
                roots,
                algorithms,
            }));
        let mut config = match (&self.certificate, &self.key) {
            (None, None) => builder.with_no_client_auth(),
            (Some(certificate), Some(key)) => {
                let key = PrivateKeyDer::from_pem_file(key).map_err(bad_file("sslkey", key))?;
                let chain = certificates("sslcert", certificate)?;
                builder.with_client_auth_cert(chain, key).map_err(bad_url)?
            }
            _ => return Err(bad_url("sslcert and sslkey go together")),
        };
        config.alpn_protocols = vec![b"postgresql".to_vec()];
        Ok((mode, MakeRustlsConnect::new(config)))
    }

    fn strictness(&self) -> Result<(SslMode, Check)> {
        let has_roots = self.roots.is_some();
        // Public authorities vouch for anybody, so with them only the name proves anything.
        let has_own_roots = self.roots.as_ref().is_some_and(|roots| roots != "system");
        let issuer = if has_own_roots { Check::Issuer } else { Check::IssuerAndName };
        Ok(match self.mode.as_deref() {
            Some("disable") => (SslMode::Disable, Check::Nothing),
            None | Some("allow" | "prefer") if !has_roots => (SslMode::Prefer, Check::Nothing),
            Some("require") if !has_roots => (SslMode::Require, Check::Nothing),
            Some("allow" | "prefer") => (SslMode::Prefer, issuer),
            Some("require" | "verify-ca") => (SslMode::Require, issuer),
            None | Some("verify-full") => (SslMode::Require, Check::IssuerAndName),
            Some(_) => {
                let modes = "disable, prefer, require, verify-ca or verify-full";
                return Err(bad_url(format_args!("sslmode must be {modes}")));
            }
        })
    }
}

fn certificates(option: &str, path: &str) -> Result<Vec<CertificateDer<'static>>> {
    let all: Vec<_> = CertificateDer::pem_file_iter(path)
        .and_then(Iterator::collect)
        .map_err(bad_file(option, path))?;
    if all.is_empty() { Err(bad_file(option, path)("it has no PEM certificate")) } else { Ok(all) }
}

fn bad_file<E: Display>(option: &str, path: &str) -> impl FnOnce(E) -> StoreError {
    move |cause| bad_url(format_args!("{option} {path}: {cause}"))
}

#[derive(Debug)]
struct Verifier {
    check: Check,
    trusted: Vec<CertificateDer<'static>>,
    roots: RootCertStore,
    algorithms: WebPkiSupportedAlgorithms,
}

type Verified<T> = std::result::Result<T, rustls::Error>;

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp: &[u8],
        now: UnixTime,
    ) -> Verified<ServerCertVerified> {
        let parsed = ParsedCertificate::try_from(certificate)?;
        // PostgreSQL's manual has a self-signed certificate serve as its own root.
        if self.check >= Check::Issuer && !self.trusted.contains(certificate) {
            let algorithms = self.algorithms.all;
            verify_server_cert_signed_by_trust_anchor(
                &parsed,
                &self.roots,
                chain,
                now,
                algorithms,
            )?;
        }
        if self.check == Check::IssuerAndName {
            verify_server_name(&parsed, name)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Verified<HandshakeSignatureValid> {
        crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Verified<HandshakeSignatureValid> {
        crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
