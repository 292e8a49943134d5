//! Downloads, with their retries, limits and progress.

use std::fs::File;
use std::io::{self, Read, Seek, Write};
use std::thread;
use std::time::Duration;

use anyhow::{Context, ensure};

use super::client::Client;
use crate::base::ambient::{Ambient, Progress, Work};
use crate::base::digest::Hashing;
use crate::base::limits;
use crate::profile::grammar;

const FIRST_PAUSE: Duration = Duration::from_millis(250);
/// The pause doubles with each retry, this many times at most.
const DOUBLINGS: u32 = 5;

pub struct Downloader<'a> {
    client: Client,
    retries: u32,
    progress: &'a dyn Progress,
}

impl<'a> Downloader<'a> {
    /// `timeout` bounds each wait for the server, not the whole download. Proxies come from the environment.
    pub fn new(timeout: Duration, retries: u32, ambient: Ambient<'a>) -> Self {
        Self {
            client: Client::new(timeout, ambient.variable),
            retries,
            progress: ambient.progress,
        }
    }

    /// Downloads the digest that upstream publishes beside a file.
    pub fn published_digest(&self, url: &str) -> anyhow::Result<String> {
        let url = format!("{url}.sha256");
        let text =
            self.with_retries(&url, |body| body.with_config().limit(4096).read_to_string())?;
        let digest = text.split_whitespace().next().unwrap_or_default();
        ensure!(
            grammar::sha256(digest).is_ok(),
            "{url} does not hold a SHA-256 digest"
        );
        Ok(digest.to_ascii_lowercase())
    }

    /// Downloads into `file`, and gives the SHA-256 digest in hexadecimal.
    pub fn download(&self, url: &str, mut file: &File) -> anyhow::Result<String> {
        let (digest, size) = self.with_retries(url, |body| {
            file.set_len(0)?;
            file.rewind()?;
            let length = body.content_length().unwrap_or(0);
            self.progress.begin("Downloading", Work::Bytes(length));
            let mut writer = Hashing::new(Reporting {
                file,
                progress: self.progress,
            });
            let copied = io::copy(
                &mut body.as_reader().take(limits::UNPACKED_BYTES + 1),
                &mut writer,
            );
            self.progress.end();
            copied?;
            Ok(writer.finish())
        })?;
        ensure!(
            size <= limits::UNPACKED_BYTES,
            "{url} is larger than the limit of {}",
            limits::mebibytes(limits::UNPACKED_BYTES)
        );
        Ok(hex::encode(digest))
    }

    fn with_retries<T>(
        &self,
        url: &str,
        mut read: impl FnMut(&mut ureq::Body) -> Result<T, ureq::Error>,
    ) -> anyhow::Result<T> {
        let mut attempt = 0;
        loop {
            let response = self.client.get(url);
            match response.and_then(|mut body| Ok(read(&mut body)?)) {
                Err(error)
                    if attempt < self.retries && error.downcast_ref().is_some_and(may_pass) =>
                {
                    thread::sleep(FIRST_PAUSE * (1 << attempt.min(DOUBLINGS)));
                    attempt += 1;
                }
                result => return result.with_context(|| format!("cannot download {url}")),
            }
        }
    }
}

/// Says whether a failure may be gone at the next attempt.
fn may_pass(error: &ureq::Error) -> bool {
    match error {
        ureq::Error::StatusCode(status) => matches!(status, 408 | 429 | 500..),
        ureq::Error::Io(error) => error.kind() != io::ErrorKind::StorageFull,
        _ => true,
    }
}

/// Writes to a file, and tells of each piece.
struct Reporting<'a> {
    file: &'a File,
    progress: &'a dyn Progress,
}

impl Write for Reporting<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.file.write(bytes)?;
        self.progress.advance(written);
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}
