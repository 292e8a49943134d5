//! `scripts/release` makes an archive, and the manual's own commands install it from a server on loopback.

use crate::support::{Shell, Work, documented};

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Hides the nodepack under test, so that only an installed one is found. The server ends with its script.
const SERVE: &str = "
PATH=/usr/sbin:/usr/bin:/sbin:/bin
ip link set lo up
python3 -u -m http.server --bind 127.0.0.1 --directory site 8000 >server.log 2>&1 &
timeout 60 sh -c 'until grep -qs Serving server.log; do sleep 0.1; done'
rm server.log
export NODEPACK_RELEASES=http://127.0.0.1:8000
";

/// Runs a step of the workflow as GitHub does, which then adds to the PATH.
const AS_GITHUB: &str = r#"
export GITHUB_PATH=$(mktemp -p .)
bash -e step.sh
PATH=$(cat "$GITHUB_PATH"):$PATH
nodepack --version
"#;

/// Makes a folder whose `site` holds a release. The binary is stripped, as a released one is.
fn released() -> Work {
    let work = Work::new();
    work.run(&format!(
        r#"strip -o nodepack "$(command -v nodepack)"
           NODEPACK=./nodepack "$CHECKOUT/scripts/release" site/v{VERSION}"#
    ));
    work
}

/// Gives a recipe's variables as a user fills them in, as lines for the shell.
fn variables(work: &Work, section: &str) -> String {
    let checksum = work.run("cut -d' ' -f1 site/*/*.sha256");
    let filled = |name: &str| {
        let placeholder = from_recipe(work, &format!("['{section}']['{name}']"));
        let value = match placeholder.trim() {
            "VERSION" => VERSION,
            "CHECKSUM" => checksum.trim(),
            other => panic!("{name} is {other}"),
        };
        format!("export {name}={value}\n")
    };
    filled("NODEPACK_VERSION") + &filled("NODEPACK_SHA256")
}

/// Gives the value at some Python subscripts of `recipe.yml`.
fn from_recipe(work: &Work, subscripts: &str) -> String {
    work.run(&format!(
        r#"python3 -c "import yaml; print(yaml.safe_load(open('recipe.yml')){subscripts})""#
    ))
}

/// Holds that a script installs nodepack and prints its version, unless the archive has been altered.
fn installs_only_the_sound_archive(work: &Work, script: &str) {
    let script = format!("{SERVE}{script}");
    let printed = work.run(&script);
    assert!(
        printed.ends_with(&format!("nodepack {VERSION}\n")),
        "{printed}"
    );
    // tar would still unpack it, so only the checksum can stop it.
    work.run("rm -r .local && truncate --size=+1 site/*/*.tar.gz");
    work.refuses(&script, "did NOT match");
    work.run("test ! -e .local/bin && truncate --size=-1 site/*/*.tar.gz");
}

#[test]
fn the_recipes_and_the_guide_install_it() {
    let work = released();
    let installer = documented("ci.md", "Install nodepack");
    work.write("install-nodepack.sh", &installer);
    work.is_silent("shellcheck install-nodepack.sh");

    work.write("recipe.yml", &documented("ci.md", "GitHub Actions"));
    let of_github = variables(&work, "env");
    for job in ["check", "publish"] {
        let step = from_recipe(&work, &format!("['jobs']['{job}']['steps'][1]['run']"));
        work.write("step.sh", &step);
        installs_only_the_sound_archive(&work, &format!("{of_github}{AS_GITHUB}"));
    }

    work.write("recipe.yml", &documented("ci.md", "GitLab"));
    let of_gitlab = variables(&work, "variables");
    let lines = [0, 1]
        .map(|line| from_recipe(&work, &format!("['default']['before_script'][{line}]")))
        .concat();
    installs_only_the_sound_archive(&work, &format!("{of_gitlab}{lines}nodepack --version"));

    let commands = documented("installing.md", "From a release archive");
    installs_only_the_sound_archive(
        &work,
        &format!("NODEPACK_VERSION={VERSION}\n{commands}~/.local/bin/nodepack --version"),
    );
}

#[test]
fn the_archive_is_whole_and_reproducible() {
    let work = released();
    work.run(
        r#"cp nodepack copy && chmod 700 copy && chown 1:1 copy && umask 077
           TZ=Asia/Tokyo NODEPACK=$PWD/copy "$CHECKOUT/scripts/release" again
           diff -r site/v* again"#,
    );
    let listed = work.run("tar -tzf again/*.tar.gz | cut -d/ -f2-");
    for path in [
        "bin/nodepack",
        "share/bash-completion/completions/nodepack",
        "share/doc/nodepack/LICENSE",
        "share/fish/vendor_completions.d/nodepack.fish",
        "share/man/man1/nodepack-check.1",
        "share/man/man1/nodepack.1",
        "share/zsh/site-functions/_nodepack",
    ] {
        assert!(listed.lines().any(|line| line == path), "{path}: {listed}");
    }
}

#[test]
fn a_binary_that_needs_a_newer_glibc_is_refused() {
    let release = |glibc: &str| {
        format!(
            r#"OLDEST_GLIBC={glibc} NODEPACK=$(command -v nodepack) "$CHECKOUT/scripts/release" dist"#
        )
    };
    let work = Work::new();
    work.refuses(&release("2.9"), "which is newer than 2.9");
    // The tests run on Debian 12, in which the workflow builds too.
    work.run(&release("2.34"));
}
