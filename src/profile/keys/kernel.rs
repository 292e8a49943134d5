//! The keys of the kernel component.

use crate::base::source::Spanned;
use crate::profile::form::{List, Map, Named, Scalar, Text};
use crate::profile::grammar;
use crate::profile::key::{keys, optional};
use crate::profile::slot::Optional;
use crate::syntax::sysctl;

keys! {
    pub struct Kernel {
        /// The kernel modules to load, on activation and at every boot
        "modules" modules: Optional<Vec<Spanned<String>>> =
            optional(List(Text("module name", module_name))),
        /// The sysctls to set, each under its whole name, such as `net.ipv4.ip_forward`
        "sysctl" sysctl: Optional<Vec<Named<String>>> = optional(Map {
            keys: Text("NAME", sysctl_name),
            values: Scalar("text", sysctl_value),
        }),
    }
}

fn module_name(text: &str) -> Result<(), String> {
    grammar::require(
        sysctl::is_module_name(text),
        "one module's name, such as br_netfilter, without `.ko` or options",
    )
}

fn sysctl_name(text: &str) -> Result<(), String> {
    grammar::require(
        sysctl::is_key(text.strip_prefix('-').unwrap_or(text)),
        "a setting's whole name, such as net.ipv4.ip_forward",
    )
}

/// `sysctl -a` puts tabs between the numbers of one value, and some settings are cleared with no text.
fn sysctl_value(text: &str) -> Result<String, String> {
    let is_line = !text.contains(|c: char| c.is_control() && c != '\t');
    grammar::require(is_line, "one line of text")?;
    Ok(text.trim().to_owned())
}
