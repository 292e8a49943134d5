//! A machine that publishes packages and installs them, by the commands in the docs.

use super::machine::Machine;
use super::stand_in::StandIn;
use super::{Shell, Work, documented};

/// One family of distributions' package manager.
pub struct Family {
    /// `apt` or `dnf`, as the docs' headings have it.
    pub name: &'static str,
    /// `deb` or `rpm`.
    pub format: &'static str,
    install_files: &'static str,
    /// Takes a package's name, and prints its version and revision.
    query: &'static str,
    /// Makes the folder `vendor` a repository.
    index_vendor: &'static str,
    add_vendor: &'static str,
}

pub const APT: Family = Family {
    name: "apt",
    format: "deb",
    install_files: "dpkg -i",
    query: "dpkg-query --show --showformat '${db:Status-Status} ${Version}'",
    index_vendor: "cd vendor && apt-ftparchive packages . >Packages",
    add_vendor: "echo 'deb [trusted=yes] file:/work/vendor ./' >/etc/apt/sources.list.d/kubernetes.list",
};

pub const DNF: Family = Family {
    name: "dnf",
    format: "rpm",
    install_files: "rpm -i",
    query: "rpm -q --queryformat 'installed %{VERSION}-%{RELEASE}'",
    index_vendor: "createrepo_c vendor",
    // `best` is Enterprise Linux's default.
    add_vendor: "mkdir -p /etc/yum.repos.d /etc/dnf
        printf '[main]\\nbest=True\\n' >/etc/dnf/dnf.conf
        printf '[kubernetes]\\nbaseurl=file:///work/vendor\\ngpgcheck=0\\n' >/etc/yum.repos.d/kubernetes.repo",
};

/// It is both the publisher and the node `worker-1`.
pub struct Site {
    pub machine: Machine,
    pub family: &'static Family,
}

impl Site {
    pub fn new(family: &'static Family) -> Self {
        let machine = Machine::new(Work::new());
        machine.distribution();
        machine
            .work
            .run(r#"install -D -t root/usr/local/bin "$(command -v nodepack)""#);
        machine.run(&format!(
            "{} stand-ins/*.{}\n{}",
            family.install_files, family.format, family.add_vendor
        ));
        let site = Self { machine, family };
        site.follow("Make a key");
        site
    }

    /// Adds packages to the repository that stands for Kubernetes' own.
    pub fn vendor_offers(&self, packages: &[StandIn]) {
        let work = &self.machine.work;
        for package in packages {
            package.build(
                work,
                &format!("vendor/{}-{}", package.name, package.version),
            );
        }
        work.run(self.family.index_vendor);
    }

    /// Builds a profile, and adds its packages to the site's repository.
    pub fn publish(&self, profile: &str) {
        self.machine.work.write(
            "root/root/profiles/fleet.yaml",
            &format!("cluster: {{serviceCIDR: 10.96.0.0/12}}\n{profile}\n"),
        );
        self.follow("Build");
        self.follow(&format!("Index for {}", self.family.name));
    }

    /// Runs the commands under a heading of `docs/guides/repositories.md`.
    #[track_caller]
    pub fn follow(&self, heading: &str) {
        self.follow_with("", heading);
    }

    /// The same, with more variables, or other values for the usual ones.
    #[track_caller]
    pub fn follow_with(&self, variables: &str, heading: &str) {
        let usual =
            "PATH=/usr/local/bin:$PATH FOLDER=/srv/nodes URL=file:///srv/nodes HOST=worker-1";
        let commands = documented("repositories.md", heading);
        self.machine
            .run(&format!("cd && {usual} {variables}\n{commands}"));
    }

    /// Gives the installed version and revision of a package.
    pub fn version_of(&self, package: &str) -> Option<String> {
        let answer = self
            .machine
            .attempt(&format!("{} {package}", self.family.query));
        Some(answer.ok()?.strip_prefix("installed ")?.to_owned())
    }
}
