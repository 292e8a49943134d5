//! Real tools judge what nodepack makes, one module for each. `scripts/conformance` installs them and runs this.
//!
//! It needs root, to create namespaces. A missing tool fails its tests.

mod actionlint;
mod ansible;
mod certificates;
mod cloud_init;
mod containerd_rendering;
mod curl;
mod https;
mod ignition;
mod import;
mod inventory;
mod json_schema;
mod killed_pki;
mod kubeadm;
mod kubectl;
mod kubelet;
mod lintian;
mod openssh;
mod openssl;
mod package_managers;
mod pre_commit;
mod publishing;
mod release;
mod repositories;
mod routine_upgrades;
mod rpm_signature;
mod rpmlint;
mod shellcheck;
mod support;
pub mod sweep;
mod systemd;
mod tar;
mod unit_values;
