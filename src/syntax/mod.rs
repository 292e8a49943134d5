//! File formats, read as text with spans. Nothing here knows of Kubernetes.

pub mod go;
pub mod sysctl;
pub mod systemd;
#[allow(dead_code, unused_imports)]
pub mod toml;
pub mod yaml;
