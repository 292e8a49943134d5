//! File formats, read as text with spans. Nothing here knows of Kubernetes.

pub mod go;
pub mod sysctl;
pub mod systemd;
pub mod table;
pub mod toml;
pub mod yaml;
