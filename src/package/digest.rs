//! The digest of a host's package, by which a build and a node tell one revision's content from another's.

use sha2::{Digest, Sha256};

use crate::format::deb::{Control, Field};
use crate::format::relation::Relation;
use crate::format::rpm::Scriptlets;
use crate::format::{Package, Setup, Startup};

/// Takes in a manifest's text and the packages that hold it.
///
/// Its patterns name every field, so that a new one cannot be left out unnoticed.
pub(super) struct PackageDigest(Sha256);

impl PackageDigest {
    pub fn new(manifest_body: &str) -> Self {
        let mut digest = Self(Sha256::new());
        digest.add("manifest", manifest_body);
        digest
    }

    pub fn finish(self) -> String {
        hex::encode(self.0.finalize())
    }

    fn add(&mut self, name: &str, value: impl AsRef<[u8]>) {
        for part in [name.as_bytes(), value.as_ref()] {
            self.0.update((part.len() as u64).to_be_bytes());
            self.0.update(part);
        }
    }

    fn add_relations(&mut self, name: &str, relations: &[Relation]) {
        let spelt: Vec<String> = relations.iter().map(Relation::to_string).collect();
        self.add(name, spelt.join(","));
    }

    pub fn add_package(&mut self, package: &Package) {
        let Package {
            name,
            version,
            // A revision numbers the content, and is no part of it.
            revision: _,
            arch,
            maintainer,
            summary,
            description,
            licence,
            // The manifest has them, in an order that the profile does not sway.
            depends: _,
            provides,
            conflicts,
            replaces,
            bundle,
            editable,
            folders,
            setup,
        } = package;
        self.add("name", name);
        self.add("version", version);
        self.add("arch", arch.name);
        self.add("maintainer", maintainer);
        self.add("summary", summary);
        self.add("description", description);
        self.add("licence", licence);
        self.add_relations("provides", provides);
        self.add_relations("conflicts", conflicts);
        self.add_relations("replaces", replaces);
        self.add("files", bundle.digest());
        self.add("editable", editable.join("\n"));
        self.add("folders", folders.join("\n"));
        match setup {
            Setup::Tar => {}
            Setup::Deb(control) => self.add_control(control),
            Setup::Rpm(scriptlets) => self.add_scriptlets(scriptlets),
            Setup::CloudInit(startup) | Setup::Ignition(startup) => self.add_startup(startup),
        }
    }

    fn add_control(&mut self, control: &Control) {
        let Control {
            postinst,
            prerm,
            postrm,
            fields,
        } = control;
        for (name, script) in [("postinst", postinst), ("prerm", prerm), ("postrm", postrm)] {
            if let Some(script) = script {
                self.add(name, script.sha256());
            }
        }
        for Field { name, value } in fields {
            self.add(name, value);
        }
    }

    fn add_scriptlets(&mut self, scriptlets: &Scriptlets) {
        let Scriptlets {
            post,
            preun,
            postun,
            posttrans,
        } = scriptlets;
        self.add("%post", post.unwrap_or_default());
        self.add("%preun", preun.unwrap_or_default());
        self.add("%postun", postun.unwrap_or_default());
        self.add("%posttrans", posttrans.unwrap_or_default());
    }

    fn add_startup(&mut self, startup: &Startup) {
        let Startup {
            service,
            restarted_first,
        } = startup;
        let commands = restarted_first
            .iter()
            .map(|restart| restart.command().join(" "));
        self.add(service, commands.collect::<Vec<_>>().join("\n"));
    }
}
