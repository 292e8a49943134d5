//! The profile that an import is writing, and what the compiler makes of it so far.

use serde_json::Value as Json;

use super::{Imported, Leaves, nested};
use crate::base::secret;
use crate::base::source::Source;
use crate::base::text::one_line;
use crate::catalog::version::Version;
use crate::compile::{Compilation, Compiler};
use crate::component::containerd::Containerd;
use crate::component::kubelet::config::Config;
use crate::component::kubelet::intent::Intent;
use crate::component::local::LocalInputs;
use crate::diagnostic::Finding;
use crate::profile::host::Host;
use crate::profile::shape::Fallback;
use crate::profile::{HostEntry, keys};
use crate::syntax::yaml::{self, Tree, Value};

#[derive(Clone)]
pub struct Draft<'a> {
    pub host: &'a str,
    pub settings: Leaves,
    version: &'a Version,
    left_out: Vec<String>,
    local: &'a LocalInputs<'a>,
}

/// What a draft means the kubelet to get.
pub struct Meaning {
    pub intent: Intent,
    pub config: Config,
    pub has_errors: bool,
}

/// Splits the path of a declared key or of a kubelet field, neither of which has a dot in a name.
pub fn keys_of(path: &str) -> Vec<String> {
    path.split('.').map(str::to_owned).collect()
}

impl<'a> Draft<'a> {
    pub fn new(host: &'a str, version: &'a Version, local: &'a LocalInputs<'a>) -> Self {
        let mut draft = Self {
            host,
            settings: Leaves::new(),
            version,
            left_out: Vec::new(),
            local,
        };
        draft.set("version", version.to_string());
        draft
    }

    /// Starts another draft for the same host, in which to try a key by itself.
    pub fn blank(&self) -> Self {
        Self::new(self.host, self.version, self.local)
    }

    pub fn get(&self, path: &str) -> Option<&Json> {
        self.settings.get(&keys_of(path))
    }

    pub fn set(&mut self, path: &str, value: impl Into<Json>) {
        self.settings.insert(keys_of(path), value.into());
    }

    /// Sets one entry of the map at `path`. Its key may hold dots.
    pub fn set_entry(&mut self, path: &str, key: &str, value: impl Into<Json>) {
        let mut keys = keys_of(path);
        keys.push(key.to_owned());
        self.settings.insert(keys, value.into());
    }

    /// Sets a declared key, unless the value is its default. Says why, if the key refuses the value.
    pub fn offer(&mut self, path: &str, value: impl Into<Json>) -> Result<(), String> {
        let value = value.into();
        if self
            .default_of(path)
            .is_some_and(|default| value == default)
        {
            return Ok(());
        }
        let mut alone = self.blank();
        alone.set(path, value.clone());
        let mut findings = Vec::new();
        Host::read(&alone.entry(), &[], &mut findings);
        if let Some(error) = findings.iter().find(|finding| finding.is_error()) {
            return Err(error.text());
        }
        self.set(path, value);
        Ok(())
    }

    /// Sets a key whose path may hold dots, if it takes the value. Says whether it does.
    pub fn offer_at(&mut self, keys: Vec<String>, value: Json) -> bool {
        let mut trial = self.of_containerd();
        trial.settings.insert(keys.clone(), value.clone());
        let mut findings = Vec::new();
        Host::read(&trial.entry(), &[], &mut findings);
        let is_taken = !findings.iter().any(Finding::is_error);
        if is_taken {
            self.settings.insert(keys, value);
        }
        is_taken
    }

    /// Keeps only the keys that reach containerd, so that no fault of the kubelet's is in the way.
    fn of_containerd(&self) -> Self {
        let mut part = self.blank();
        let mut settings = self.settings.clone();
        settings.retain(|keys, _| {
            ["containerd", "cgroupDriver", "criEndpoint", "files"].contains(&keys[0].as_str())
        });
        part.settings.extend(settings);
        part
    }

    /// Renders containerd's files, and reads them back.
    pub fn containerd(&self) -> Option<Containerd> {
        self.of_containerd().compile().compiled?.state.containerd
    }

    /// As [`Self::offer`], and lists a value that is refused as left out.
    pub fn carry(&mut self, path: &str, value: impl Into<Json>) {
        if let Err(cause) = self.offer(path, value) {
            self.leave_out(format!("a value for which no key has room: {cause}"));
        }
    }

    /// Gives the default that a declared key has in this draft.
    pub fn default_of(&self, path: &str) -> Option<String> {
        let key = keys::all().iter().find(|key| key.path == path)?;
        match key.info.fallback {
            Fallback::Value(default) => Some(default.for_host(self.host, &self.tree())),
            Fallback::Nothing | Fallback::Required | Fallback::Described(_) => None,
        }
    }

    /// Notes something that the profile lacks or assumes.
    pub fn leave_out(&mut self, sentence: impl AsRef<str>) {
        let sentence = one_line(&secret::redact_message(sentence.as_ref())).into_owned();
        if !self.left_out.contains(&sentence) {
            self.left_out.push(sentence);
        }
    }

    fn tree(&self) -> Tree {
        let source = Source::new("the imported profile", nested(&self.settings).to_string());
        // JSON is YAML, so only the reader's limits can refuse it. It then has no version.
        yaml::read::first(&source).unwrap_or_else(|_| Tree {
            value: Value::Null,
            span: source.whole(),
        })
    }

    fn entry(&self) -> HostEntry {
        HostEntry::alone(self.host, self.tree())
    }

    /// Works out the kubelet's settings, without rendering any file.
    pub fn meaning(&self) -> Option<Meaning> {
        let mut findings = Vec::new();
        let host = Host::read(&self.entry(), &[], &mut findings)?;
        let intent = Intent::of(&host, &mut findings);
        let config = intent.effective(&host, &mut findings);
        Some(Meaning {
            intent,
            config,
            has_errors: findings.iter().any(Finding::is_error),
        })
    }

    /// Renders and judges the draft, as `check` does.
    pub fn compile(&self) -> Compilation {
        let compiler = Compiler {
            local: self.local,
            command_line: &[],
            checks_cis: false,
        };
        compiler.host(&self.entry())
    }

    pub fn errors(&self) -> Vec<Finding> {
        let mut findings = self.compile().findings;
        findings.retain(Finding::is_error);
        findings
    }

    pub fn finish(self, mut faults: Vec<Finding>) -> Imported {
        for fault in &mut faults {
            // Their places are in a text that nobody sees.
            fault.span = None;
            fault.related.clear();
            fault.message.insert_str(0, "in the imported profile, ");
        }
        Imported {
            host: self.host.to_owned(),
            settings: self.settings,
            left_out: self.left_out,
            faults,
        }
    }
}
