//! Kinds of fault that nodepack once had. Each file holds one kind, with several inputs that showed it.

mod braces;
mod broken_profiles;
mod costs;
mod dependency_order;
mod diff_reading;
mod diff_work;
mod dropped_settings;
mod embedded_binaries;
mod endings_in_capitals;
mod explain_terminal;
#[allow(dead_code)]
#[path = "../cli/host.rs"]
mod host;
mod import_keys;
mod kubelet_name;
mod lower_revisions;
mod misleading_messages;
mod not_read;
mod open_packages;
mod own_files;
mod package_digests;
mod pipes;
mod quadratic_inputs;
mod repeated_findings;
mod reports;
#[allow(dead_code)]
#[path = "../cli/sandbox.rs"]
mod sandbox;
mod sarif;
mod secret_files;
mod secret_values;
mod secrets;
mod snippets;
mod terminal_escapes;
#[allow(dead_code)]
#[path = "../cli/unpacked.rs"]
mod unpacked;
mod waivers;
