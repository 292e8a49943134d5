//! What the targets in `fuzz/` do with their input. Each must return, whatever the bytes.

use std::path::Path;
use std::sync::Arc;

use crate::base::ambient::{Ambient, Progress, Work};
use crate::base::duration;
use crate::base::quantity::Quantity;
use crate::base::source::Source;
use crate::catalog::version::Minor;
use crate::component::NodeState;
use crate::component::containerd;
use crate::component::kubelet::installed::loose::LooseFiles;
use crate::component::kubelet::rules::NodeContext;
use crate::component::local::LocalInputs;
use crate::diagnostic::{Finding, Report, text};
use crate::syntax::systemd::words::{self, Escapes};
use crate::tree::workspace::Disk;
use crate::{catalog, format, import};

struct Unheard;

impl Progress for Unheard {
    fn begin(&self, _: &str, _: Work) {}
    fn advance(&self, _: usize) {}
    fn end(&self) {}
    fn waiting(&self, _: &str) {}
}

/// Reads one file, at a minor that its length picks.
fn as_node_file(name: &str, parts: &[&[u8]]) {
    let Ok(source) = Source::decode(Path::new(name), &parts.concat()) else {
        return;
    };
    let minors = catalog::newest().0 - catalog::oldest().0 + 2;
    let version = Minor(catalog::oldest().0 + source.text.len() as u32 % minors).into();
    let mut findings: Vec<Finding> = Vec::new();
    let files = LooseFiles::new(&[Arc::clone(&source)], &mut findings);
    let state = NodeState::read(&files, &version, &mut findings);
    // The rest costs far more than parsing, so only some inputs go on.
    if !crc32fast::hash(source.text.as_bytes()).is_multiple_of(64) {
        return;
    }
    state.check(NodeContext::default(), &mut findings);
    let ambient = Ambient {
        now: 0,
        today: time::Date::MIN,
        variable: |_| None,
        progress: &Unheard,
    };
    let node = import::Node {
        state: &state,
        findings: &findings,
        root: None,
    };
    import::factor::files(&[import::import(
        "host",
        &node,
        &LocalInputs::new(&Disk, ambient),
    )]);
    let mut report = Report::default();
    report.extend(findings.into_iter().take(3));
    text::render(&report);
}

pub fn yaml(bytes: &[u8]) {
    as_node_file("config.yaml", &[bytes]);
}

pub fn toml(bytes: &[u8]) {
    as_node_file("config.toml", &[bytes]);
    as_node_file("hosts.toml", &[bytes]);
    let Ok(source) = Source::decode(Path::new("config.toml"), bytes) else {
        return;
    };
    let found = containerd::loose::LooseFiles::among(&[source]).containerd();
    if let Some(files) = found.and_then(|containerd| containerd.files) {
        for minor in catalog::containerd::MINORS.iter() {
            files.config(minor.version).settings();
        }
    }
}

pub fn unit(bytes: &[u8]) {
    as_node_file("kubelet.service", &[bytes]);
    if let Some(word) = std::str::from_utf8(bytes)
        .ok()
        .filter(|word| !word.contains('\0'))
    {
        let words = words::read(&words::quote(word), Escapes::C).words;
        assert_eq!(words::expand_specifiers(&words[0]).as_deref(), Ok(word));
    }
}

pub fn env(bytes: &[u8]) {
    as_node_file("flags.env", &[bytes]);
}

pub fn flags(bytes: &[u8]) {
    as_node_file("flags.env", &[b"KUBELET_EXTRA_ARGS=", bytes]);
}

pub fn quantity(bytes: &[u8]) {
    if let Ok(quantity) = Quantity::parse(&String::from_utf8_lossy(bytes)) {
        assert_eq!(Quantity::parse(&quantity.to_string()), Ok(quantity));
    }
}

pub fn duration(bytes: &[u8]) {
    if let Ok(nanoseconds) = duration::parse(&String::from_utf8_lossy(bytes)) {
        assert_eq!(
            duration::parse(&duration::format(nanoseconds)),
            Ok(nanoseconds)
        );
    }
}

pub fn package(bytes: &[u8]) {
    format::read::read(std::io::Cursor::new(bytes.to_vec())).ok();
    // Without the gzip checksum in its way, the fuzzer reaches the tar reader too.
    format::tar_entries::for_each(bytes, |path, _, _| {
        format::tar_entries::contained(path).map(drop)
    })
    .ok();
}

#[cfg(test)]
mod tests {
    type Target = fn(&[u8]);

    #[test]
    fn damaged_inputs_never_panic() {
        let seeds: [(Target, &str); 7] = [
            (
                super::yaml,
                "apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\nkubeReserved: &a {cpu: 1}\nevictionHard: {<<: *a, é: 5%}\n",
            ),
            (
                super::unit,
                "[Service]\nEnvironment=\"A=--v=2 %%\"\nExecStart=/usr/bin/kubelet $A \\\n --node-ip=${A} \\x41\n",
            ),
            (
                super::env,
                "KUBELET_EXTRA_ARGS=\"--v=2 \\\n\"'é'\n# c\nexport B=1",
            ),
            (
                super::flags,
                "--reserved-memory=0:memory=1Gi --eviction-hard=a<1% -v 3 --cluster-dns=\\\"a,b",
            ),
            (super::quantity, "-12.50e3Ki"),
            (super::duration, "1h2.5m3µs"),
            (
                super::package,
                "!<arch>\ndata.tar.gz     0           0     0     644     4         `\n\u{1f}abc",
            ),
        ];
        let mut rng = fastrand::Rng::with_seed(7);
        for (target, seed) in seeds {
            for _ in 0..150 {
                let mut bytes = seed.as_bytes().to_vec();
                let (from, to) = (rng.usize(..bytes.len()), rng.usize(..bytes.len()));
                bytes[to] = bytes[from];
                bytes.remove(rng.usize(..bytes.len()));
                target(&bytes);
            }
        }
    }
}
