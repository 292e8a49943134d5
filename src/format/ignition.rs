//! Writes a bundle as an Ignition config.

use std::io;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::json;

use super::Startup;
use crate::tree::bundle::Bundle;
use crate::tree::special::Form;

/// Old enough for Flatcar and Fedora CoreOS alike.
const SPECIFICATION: &str = "3.3.0";

/// Ignition writes its files before systemd starts any unit, so it has nothing to restart.
pub(super) fn render(bundle: &Bundle, startup: &Startup) -> io::Result<String> {
    let mut files = Vec::new();
    for (path, file) in &bundle.files {
        let encoded = BASE64_STANDARD.encode(file.content.read_all()?);
        files.push(json!({
            "path": path,
            "mode": file.mode,
            "overwrite": true,
            "contents": {"source": format!("data:;base64,{encoded}")},
        }));
    }
    let (mut folders, mut links) = (Vec::new(), Vec::new());
    for (path, special) in &bundle.specials {
        match &special.form {
            // To overwrite a folder would be to empty it.
            Form::Folder { mode } => folders.push(json!({"path": path, "mode": mode})),
            Form::Link { target } => {
                links.push(json!({"path": path, "target": target, "overwrite": true}));
            }
        }
    }
    let mut storage = json!({"files": files});
    for (key, entries) in [("directories", folders), ("links", links)] {
        if !entries.is_empty() {
            storage[key] = entries.into();
        }
    }
    let config = json!({
        "ignition": {"version": SPECIFICATION},
        "storage": storage,
        "systemd": {"units": [{"name": startup.service, "enabled": true}]},
    });
    Ok(format!("{config:#}\n"))
}
