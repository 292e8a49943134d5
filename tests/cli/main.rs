//! The command line, tested from outside: one file per topic.

mod binaries;
mod checking;
mod credentials;
mod delivery;
mod fragments;
mod host;
mod host_layers;
mod inventory;
mod limits;
mod nothing_lost;
mod packages;
mod profiles;
mod reference;
mod rendering;
mod revisions;
mod sandbox;
mod saved_files;
mod server;
mod specials;
mod template_limits;
mod templates;
mod unpacked;
mod whole_node;
