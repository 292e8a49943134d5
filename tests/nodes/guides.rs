//! The commands of the upgrade guide run.

use std::fs;

use crate::sandbox::{Sandbox, repository};

fn page(name: &str) -> String {
    fs::read_to_string(repository(name)).unwrap()
}

/// Runs each `$ ` line of a guide's `console` blocks, and expects the lines below it in its output.
/// A final `# exits N` gives its status.
fn follow(guide: &str, sandbox: &Sandbox) {
    let text = page(guide);
    let blocks = text
        .split("```console")
        .skip(1)
        .map(|rest| rest.split("```").next().unwrap());
    let steps: Vec<&str> = blocks
        .flat_map(|block| block.split("\n$ ").skip(1))
        .collect();
    assert!(steps.len() > 3, "{guide} has too few commands");
    for step in steps {
        let (command, shown) = step.split_once('\n').unwrap_or((step, ""));
        let status = command
            .split_once("# exits ")
            .map_or(0, |(_, status)| status.parse().unwrap());
        let lines = shown
            .lines()
            .map(|line| line.trim().trim_end_matches('…'))
            .filter(|line| !line.is_empty());
        let stand_ins = repository("tests/stand-ins");
        let script = format!("PATH='{}':$PATH; {command}", stand_ins.display());
        lines.fold(sandbox.shell(&script).exits(status), |run, line| {
            run.says(line)
        });
    }
}

#[test]
fn the_upgrade_guide_runs() {
    let text = page("docs/guides/upgrading.md");
    let profile = text
        .split("```yaml\n")
        .nth(1)
        .unwrap()
        .split("```")
        .next()
        .unwrap();
    let sandbox = Sandbox::empty().with("profiles/workers.yaml", profile);
    sandbox.shell("git init -q . && git add . && git -c user.name=t -c user.email=t@example.org commit -qm a").ok();
    follow("docs/guides/upgrading.md", &sandbox);
}
